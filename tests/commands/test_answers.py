"""Answers that a plain implementation gets wrong."""

from datetime import timedelta

import pytest

from tests.conftest import DEFINITIONS, SHOP
from tests.support.installation import add_person, rows_of, today


@pytest.fixture
def variant(admin, new_database):
    """The shop with some changes."""

    def add(sql="", definitions=DEFINITIONS):
        admin.do("add_source", name="shop", url=new_database(SHOP + sql), definitions=definitions, approve=True)
        return admin

    return add


def test_a_header_amount_is_counted_once_however_many_lines_join_to_it(any_shop):
    assert rows_of(any_shop.ask("revenue and freight")) == [[2800, 210]]
    assert rows_of(any_shop.ask("freight for drinks")) == [[170]]
    assert rows_of(any_shop.ask("freight by category")) == [["Drinks", 170], ["Snacks", 70]]


def test_last_season_asks_until_the_calendar_has_seasons_and_then_names_the_season(variant):
    shop = variant(
        f"UPDATE orders SET order_date = '{today() - timedelta(183)}' WHERE order_id = 106; UPDATE orders SET order_date = '{today()}' WHERE order_id = 105;"
    )
    assert shop.ask("revenue last season").status == "clarify"
    months = [(today().month + offset - 1) % 12 + 1 for offset in (0, 4)]
    shop.do(
        "set_calendar",
        seasons=[{"name": "Bloom", "first_month": months[0]}, {"name": "Harvest", "first_month": months[1]}],
    )
    reply = shop.ask("revenue last season")
    assert (rows_of(reply), "Harvest 20" in reply.text) == ([[10]], True)


def test_a_season_code_is_a_value_and_not_a_stretch_of_dates(variant):
    shop = variant(
        "ALTER TABLE orders ADD season text DEFAULT 'AW23'; UPDATE orders SET season = 'SS24' WHERE order_id = 102;"
    )
    shop.do("set_calendar", seasons=[{"name": "Summer", "first_month": 2}, {"name": "Winter", "first_month": 8}])
    assert (rows_of(shop.ask("revenue for SS24")), rows_of(shop.ask("revenue summer 2024"))) == ([[340]], [[2260]])


def test_an_unfinished_year_is_flagged_and_compared_like_for_like(any_shop):
    reply = any_shop.ask("revenue growth 2024 vs 2023")
    assert "The data ends on Jun 30, 2024, so 2024 is incomplete." in reply.text
    assert [[float(cell) for cell in table.rows[0][:2]] for table in reply.tables] == [
        pytest.approx([2260, 540]),
        pytest.approx([2260, 200]),
    ]


def test_no_match_no_access_source_down_outside_the_dates_and_a_true_zero_differ(admin, brain, new_sqlite, tmp_path):
    admin.do("add_source", name="shop", url=new_sqlite(SHOP), approve=True)
    replies = [
        admin.ask("revenue of Zorblat"),
        add_person(brain, "m@example.com").ask("revenue"),
        admin.ask("revenue in 2019"),
        admin.ask("revenue of Larkspur"),
    ]
    (tmp_path / "a file.db").unlink()
    replies.append(admin.ask("revenue"))
    causes = [
        "found nothing in the data for “Zorblat”",
        "no access",
        "runs from Feb 10, 2023",
        "true zero",
        "cannot be reached",
    ]
    assert [[cause for cause in causes if cause in reply.text] for reply in replies] == [[cause] for cause in causes]
    assert [bool(reply.tables) for reply in replies] == [False, False, False, True, False]


def test_when_one_of_two_sources_is_down_the_answer_says_which(shop, new_sqlite, tmp_path):
    shop.do(
        "add_source",
        name="depot",
        url=new_sqlite("CREATE TABLE bays (name text); INSERT INTO bays VALUES ('North');"),
        approve=True,
    )
    (tmp_path / "a file.db").unlink()
    reply = shop.ask("revenue")
    assert (rows_of(reply), "depot could not be asked" in reply.text) == ([[2800]], True)


def test_follow_ups_edit_the_last_plan_a_new_subject_starts_afresh_and_chats_share_no_focus(shop):
    first, other = shop.ask("revenue in Q1 2024"), shop.ask("freight in France")
    assert rows_of(first) == [[550]]
    assert rows_of(shop.ask("and last year?", first)) == [[200]]
    assert rows_of(shop.ask("by category", other)) == [["Drinks", 100], ["Snacks", 30]]
    assert rows_of(shop.ask("how many orders", first)) == [[6]]
    assert shop.ask("only Germany").tables == ()


def test_dates_and_numbers_are_read_as_the_asker_writes_them(shop, brain):
    italian = add_person(brain, "it@example.com", "admin", locale="it_IT")
    assert (rows_of(italian.ask("freight on 03/04/2024")), rows_of(shop.ask("freight on 03/04/2024"))) == (
        [[50]],
        [[30]],
    )
    assert rows_of(italian.ask("clienti con fatturato oltre 1.200")) == [["Müller & Söhne", 2040]]


def test_a_range_includes_its_whole_last_day_in_the_companys_time_zone(variant):
    shop = variant(
        "ALTER TABLE orders ALTER order_date TYPE timestamptz; UPDATE orders SET order_date = '2024-03-31 23:30+00' WHERE order_id = 104;"
    )
    assert rows_of(shop.ask("freight from 1 March 2024 to 31 March 2024")) == [[70]]
    shop.do("set_calendar", time_zone="Europe/Rome")
    assert rows_of(shop.ask("freight from 1 March 2024 to 31 March 2024")) == [[30]]


def test_an_instalment_due_today_is_not_overdue_and_a_part_paid_one_counts_for_its_remainder(admin, new_database):
    rows = "(1, current_date, 100, 0), (2, current_date - 1, 100, 30), (3, current_date - 9, 50, 50)"
    url = new_database(
        f"CREATE TABLE instalments (id int PRIMARY KEY, due_date date, amount numeric, paid numeric); INSERT INTO instalments VALUES {rows}"
    )
    definitions = "Outstanding is the sum of amount - paid.\nAn instalment is overdue when its due date is before today and paid is below amount."
    admin.do("add_source", name="books", url=url, definitions=definitions, approve=True)
    assert rows_of(admin.ask("outstanding of overdue instalments")) == [[70]]
    assert rows_of(admin.ask("how many overdue instalments")) == [[1]]


def test_with_no_cost_data_margin_is_declined_and_sales_use_the_price_on_the_line(shop):
    for question in ("margin by product", "profit in 2024", "credit limit of Larkspur in 2023"):
        assert shop.ask(question).tables == (), question
    assert rows_of(shop.ask("sales of Green Tea")) == [[410]]


def test_a_float_discount_case_and_trailing_spaces_compare_as_people_expect(variant):
    shop = variant("UPDATE customers SET country = 'FRANCE ' WHERE customer_id = 4;")
    assert rows_of(shop.ask("how many order lines have a 15% discount")) == [[2]]
    assert rows_of(shop.ask("revenue in france")) == [[710]]
    assert rows_of(shop.ask("how many customers are not in Germany")) == [[4]]


def test_currencies_are_never_added(variant):
    shop = variant(
        "ALTER TABLE orders ADD currency text DEFAULT 'EUR'; UPDATE orders SET currency = 'CHF' WHERE customer_id = 2;"
    )
    assert rows_of(shop.ask("revenue")) == [["CHF", 2040], ["EUR", 760]]
    assert rows_of(shop.ask("best customer")) == [["CHF", "Müller & Söhne", 2040], ["EUR", "Kestrel Market", 700]]
    assert rows_of(shop.ask("how many orders")) == [[6]]


def test_an_ambiguous_name_gives_choices_that_work(shop):
    reply = shop.ask("revenue of kestrel")
    assert (reply.status, [choice.label for choice in reply.choices]) == ("clarify", ["Kestrel Deli", "Kestrel Market"])
    assert rows_of(shop.ask(reply.choices[0].question, reply)) == [[50]]


def test_a_tie_for_the_last_place_is_said(shop):
    assert "tie, with at least Sam Tarn" in shop.ask("which agent has the most orders").text


def test_an_unknown_word_is_named_and_its_explanation_becomes_a_proposed_synonym(shop, brain):
    declined = shop.ask("revenue by patron")
    assert (declined.status, "“patron”" in declined.text) == ("abstained", True)
    assert rows_of(shop.ask("I mean customer", declined))[0] == ["Müller & Söhne", 2040]
    assert "patron" in repr(brain.database.rows("SELECT * FROM synonym_proposals"))
    assert shop.ask("revenue by patron").status == "abstained"


def test_a_near_term_is_only_offered(shop):
    declined = shop.ask("revenue by nation state")
    offered = shop.ask("revenue by consumer")
    assert (declined.tables, offered.tables) == ((), ())
    assert (
        rows_of(shop.ask(next(each.question for each in offered.choices if "customers" in each.label), offered))[0][1]
        == 2040
    )


def test_what_can_i_ask_lists_questions_that_work(shop):
    for question in ("What can I ask?", "cosa posso chiedere?"):
        choices = shop.ask(question).choices
        assert [shop.ask(choice.question).status for choice in choices] == ["answered"] * 4


def test_rows_left_out_by_definition_come_back_only_when_asked_about(variant):
    shop = variant(
        "ALTER TABLE orders ADD status text DEFAULT 'Open'; UPDATE orders SET status = 'Void' WHERE order_id = 105;",
        DEFINITIONS + "Void orders never count.",
    )
    assert [rows_of(shop.ask(each)) for each in ("revenue", "how many orders", "revenue of void orders")] == [
        [[1100]],
        [[5]],
        [[1700]],
    ]


def test_a_definition_that_cannot_be_executed_blocks_its_word_and_is_reported(admin, shop_url):
    definition = "Revenue is the sum of order_lines.quantity x landed_cost"
    assert admin.do("add_source", name="shop", url=shop_url, definitions=definition, approve=True).unclear == [
        definition
    ]
    reply = admin.ask("revenue in 2024")
    assert (reply.tables, "definition of “revenue”" in reply.text) == ((), True)


def test_the_answer_says_which_of_two_equal_ways_it_took(admin, new_database):
    sql = """
        CREATE TABLE depots (depot_id int PRIMARY KEY, name text);
        CREATE TABLE members (member_id int PRIMARY KEY, name text, depot_id int REFERENCES depots);
        CREATE TABLE canoes (canoe_id int PRIMARY KEY, depot_id int REFERENCES depots);
        CREATE TABLE loans (loan_id int PRIMARY KEY, member_id int REFERENCES members, canoe_id int REFERENCES canoes);
        INSERT INTO depots VALUES (1, 'Weir'), (2, 'Lock');
        INSERT INTO members VALUES (1, 'Ida', 1);
        INSERT INTO canoes VALUES (1, 2);
        INSERT INTO loans VALUES (1, 1, 1);
    """
    admin.do("add_source", name="club", url=new_database(sql), approve=True)
    reply = admin.ask("number of loans by depot")
    assert (rows_of(reply), "I went through “canoes”" in reply.text) == ([["Lock", 1]], True)
