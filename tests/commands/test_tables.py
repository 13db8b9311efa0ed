import io
from datetime import date

import pytest
from python_calamine import CalamineWorkbook

from tests.support.installation import add_person

MANY = """
    CREATE TABLE members (id int PRIMARY KEY, name text NOT NULL);
    CREATE TABLE gifts (id int PRIMARY KEY, member_id int NOT NULL REFERENCES members, amount numeric(8, 2) NOT NULL);
    INSERT INTO members SELECT n, 'Member ' || n FROM generate_series(1, 5000) n;
    INSERT INTO gifts SELECT n, n, n + 0.25 FROM generate_series(1, 5000) n;
"""


def sheet(download):
    return CalamineWorkbook.from_filelike(download.file).get_sheet_by_index(0).to_python()


@pytest.fixture
def many(admin, new_database):
    admin.do("add_source", name="club", url=new_database(MANY), approve=True)
    return admin.ask("total amount by member")


def test_with_5000_rows_the_total_covers_all_the_answer_says_it_shows_a_part_and_the_export_is_whole(admin, many):
    assert (len(many.tables[0].rows), many.tables[0].total_rows) == (200, 5000)
    assert "5,000 rows, of which the first 200 are shown" in many.text
    assert "12,503,750" in many.text
    rows = sheet(admin.do("export_table", turn_id=many.turn_id))
    assert (len(rows), sum(row[1] for row in rows[1:])) == (5001, 12_503_750)


def test_the_full_table_is_paged_and_sorted_over_all_its_rows(admin, many):
    page = admin.do("get_rows", turn_id=many.turn_id, sort=1, offset=4998, limit=10)
    assert (page.rows, page.total_rows) == ([["Member 4999", "4999.25"], ["Member 5000", "5000.25"]], 5000)


def test_sorting_a_top_two_keeps_the_same_two(any_shop):
    turn = any_shop.ask("top 2 customers by revenue")
    assert [row[0] for row in any_shop.do("get_rows", turn_id=turn.turn_id, sort=1).rows] == [
        "Kestrel Market",
        "Müller & Söhne",
    ]


def test_excel_gets_numbers_dates_and_text_that_stays_text(any_shop):
    assert ["=1+1", 10] in sheet(any_shop.do("export_table", turn_id=any_shop.ask("revenue by customer").turn_id))
    assert sheet(any_shop.do("export_table", turn_id=any_shop.ask("freight by month in 2023").turn_id))[1] == [
        date(2023, 2, 1),
        10,
    ]


def test_a_csv_follows_the_persons_locale_and_holds_no_formula(shop, brain):
    person = add_person(brain, "it@example.com", "admin", locale="it_IT")
    data = person.do("export_table", turn_id=person.ask("freight by customer").turn_id, format="csv").file.read()
    assert data.startswith(b"\xef\xbb\xbf")
    assert {"Müller & Söhne;70,00", "'=1+1;60,00"} <= set(io.StringIO(data.decode("utf-8-sig")).read().splitlines())


@pytest.mark.parametrize(
    ("request_", "form"),
    [("export this to Excel", "xlsx"), ("can I download that as CSV?", "csv"), ("esportalo in excel", "xlsx")],
)
def test_a_table_is_exported_by_asking(shop, request_, form):
    first = shop.ask("revenue by category")
    reply = shop.ask(request_, first)
    assert (reply.export, reply.tables[0].rows) == (form, first.tables[0].rows)


def test_a_question_can_ask_for_its_own_export(shop):
    assert shop.ask("export revenue by category to csv").export == "csv"
    assert shop.ask("export to csv").status == "clarify"
