import pytest
from msgspec.structs import replace

from domain.chat.charts import chart_of
from domain.sources.contract import Kind
from domain.sources.plan import Derived, During, Field, Named, Overall, Period, Plan
from domain.sources.result import Result
from domain.voice import Voice

REVENUE, UNITS = Named("revenue"), Named("units")
COUNTRY, MONTH = Field("customers", "country"), Field(grain="month")
SHARE = Derived("percent", REVENUE, Overall(REVENUE))
MONTHS = [["2024-04-01", "40"], ["2024-01-01", "10"], ["2024-02-01", "0"]]


def chart(plan, rows, total=None):
    kinds = [*(Kind.DATE if each is MONTH else Kind.TEXT for each in plan.by), *[Kind.DECIMAL] * len(plan.figures)]
    styles = [*("month" if each is MONTH else "plain" for each in plan.by), *["number"] * len(plan.figures)]
    result = Result("s", "", tuple("ABCD"[: len(kinds)]), tuple(kinds), rows, total or len(rows), tuple(styles))
    return chart_of(result, plan, Voice(), "en_US")


def test_bars_start_at_zero_on_either_side_and_an_unknown_figure_has_none():
    drawn = chart(Plan((REVENUE,), (COUNTRY,)), [["France", "3000"], ["Italy", "-1000"], [None, None]])
    assert drawn.rows == [("France", [(25, 75, "3,000")]), ("Italy", [(0, 25, "-1,000")]), ("—", [(25, 0, "—")])]


def test_only_variants_of_one_figure_share_a_scale():
    plan = Plan((REVENUE, UNITS, replace(REVENUE, filters=(During(Period()),))), (COUNTRY,))
    assert chart(plan, [["France", "4", "900", "2"], ["Italy", "1", "5", "1"]]).series == ["B", "D"]


def test_a_line_runs_in_time_order_from_zero_and_shows_where_a_period_is_missing():
    drawn = chart(Plan((REVENUE,), (MONTH,)), MONTHS)
    assert drawn.lines == [
        [(0, 75, "Jan 2024: 10", False), (34.07, 100, "Feb 2024: 0", True), (100, 0, "Apr 2024: 40", False)]
    ]
    assert [text for _, text in drawn.levels] == ["0", "10", "20", "30", "40"]


def test_a_second_group_gives_a_line_for_each_value_unless_two_share_a_name():
    rows = [[country, *row] for country in ("France", "Italy") for row in MONTHS]
    assert chart(Plan((REVENUE,), (COUNTRY, MONTH)), rows).series == ["France", "Italy"]
    assert chart(Plan((REVENUE,), (COUNTRY, MONTH)), [*rows, rows[0]]) is None


def test_the_best_months_and_months_beside_undated_rows_are_bars():
    assert chart(Plan((REVENUE,), (MONTH,), limit=3), MONTHS).kind == "bar"
    assert chart(Plan((REVENUE,), (MONTH,)), [*MONTHS, [None, "5"]]).kind == "bar"


@pytest.mark.parametrize(
    ("first", "second", "kind"),
    [("60", "40", "share"), ("60", "39", "bar"), ("80", "70", "bar"), ("120", "-20", "bar")],
)
def test_shares_are_drawn_only_when_the_parts_are_the_whole(first, second, kind):
    assert chart(Plan((SHARE,), (COUNTRY,)), [["France", first], ["Italy", second]]).kind == kind


def test_one_row_a_part_of_the_rows_a_list_and_all_zeros_have_no_chart():
    plan = Plan((REVENUE,), (COUNTRY,))
    assert chart(plan, [["France", "1"]]) is None
    assert chart(plan, [["France", "1"], ["Italy", "2"]], total=3) is None
    assert chart(plan, [["France", "0"], ["Italy", "0"]]) is None
    assert chart(Plan(by=(COUNTRY,)), [["France"], ["Italy"]]) is None
