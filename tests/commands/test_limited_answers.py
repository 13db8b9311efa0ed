"""Where grants meet the assistant, and a contract that changes under them."""

from pathlib import Path

import msgspec
import psycopg
import pytest
from msgspec.structs import replace

from domain.errors import Refused
from domain.sources.contract import EVERY_FIGURE, Check, Condition
from tests.commands.test_grants import FRENCH, approve, grant, rows
from tests.conftest import DEFINITIONS, SHOP
from tests.support.installation import add_person, rows_of
from tests.support.trust import DECLINES, make_trusted, writes

ONLY_GRANTED = "only the rows that you were granted"
READINGS = Path(__file__).parents[1].joinpath("domain/readings.txt").read_text("utf-8").splitlines()
SENT = Condition("sent", "orders", "orders.shipped_date IS NOT NULL", ("sent",))


@pytest.fixture
def sam(brain):
    return add_person(brain, "sam@example.com", "staff")


def with_conditions(*conditions):
    return lambda contract: replace(contract, conditions=conditions)


def without_the_customers_join(contract):
    return replace(contract, joins=tuple(each for each in contract.joins if each.parent != "customers"))


def test_a_row_filter_changes_the_reading_of_no_question(shop, sam, model):
    grant(shop, sam, row_filters={"customers": "customer_id > 0", "suppliers": "supplier_id > 0"})
    questions = [line.partition(" => ")[0] for line in READINGS[1::4] if "|" not in line]
    questions += ["order lines with a 15% discount", "how many order lines with a discount", "what can I ask?"]

    def reading(person, question):
        reply = person.ask(question)
        return question, reply.status, [each.plan for each in reply.bases], [each.rows for each in reply.tables]

    assert [reading(sam, each) for each in questions] == [reading(shop, each) for each in questions]


def test_what_a_persons_rows_lack_is_not_said_of_the_whole_source(shop, sam):
    grant(shop, sam, row_filters={"customers": "country = user.country"})
    nothing = sam.ask("revenue").text
    assert (ONLY_GRANTED in nothing, "no rows in" in nothing) == (True, False)
    shop.do("set_attribute", email=sam.email, name="country", values=["Italy"])
    earlier = sam.ask("revenue in 2023").text
    assert (ONLY_GRANTED in earlier, "Mar 31, 2024" in earlier, "Feb 10" in earlier) == (True, True, False)
    assert ONLY_GRANTED in sam.ask("revenue of Larkspur").text


def test_nothing_kept_back_reaches_a_reply_its_steps_or_a_trusted_model(shop, brain, sam, model):
    approve(shop, lambda each: replace(each, checks=(Check("covered", "customers", "customers.credit_limit > 500"),)))
    grant(shop, sam, row_filters=FRENCH, hidden_columns=["customers.credit_limit"])
    make_trusted(brain, model, sql=True)
    seen = []
    for question in ("revenue of Kestrel", "top 1 customers by orders", "revenue 2024 vs 2023", "haul by customer"):
        model.script = [writes(sql="SELECT name FROM customers"), *[DECLINES] * 4]
        seen.append(sam.do("explain_turn", turn_id=sam.ask(question).turn_id))
    text = msgspec.json.encode(seen).decode() + model.prompts
    assert "Table customers" in model.prompts
    assert [word for word in ("Deli", "Müller", "Torino", "Germany", "credit", "2024-04-03") if word in text] == []


def test_a_measure_is_declined_when_the_link_to_its_default_condition_is_hidden(shop, sam):
    approve(shop, with_conditions(replace(SENT, default_for=("revenue",))))
    grant(shop, sam, hidden_columns=["order_lines.order_id"])
    assert (rows_of(shop.ask("revenue")), sam.ask("revenue").tables) == ([[2790]], ())
    assert "not granted" in sam.ask("revenue").text


def test_a_default_for_every_figure_holds_across_a_hidden_link_and_still_gives_way(any_shop, sam):
    approve(any_shop, with_conditions(replace(SENT, default_for=(EVERY_FIGURE,))))
    grant(any_shop, sam, hidden_columns=["order_lines.order_id"])
    assert [rows_of(sam.ask(each)) for each in ("revenue", "how many orders not shipped")] == [[[2790]], [[1]]]


def test_a_default_that_can_no_longer_give_way_does_not_answer_zero(shop, sam):
    sql = "products.category <> 'Snacks' AND products.list_price > 0"
    approve(shop, with_conditions(Condition("core", "products", sql, default_for=(EVERY_FIGURE,))))
    grant(shop, sam, hidden_columns=["products.list_price"])
    assert rows_of(sam.ask("revenue")) == rows_of(shop.ask("revenue"))
    assert (len(rows_of(shop.ask("revenue by category"))), sam.ask("revenue by category").tables) == (2, ())


def test_an_answer_is_withheld_when_one_of_its_notes_rests_on_what_was_taken_away(shop, sam):
    approve(shop, lambda each: replace(each, checks=(Check("covered", "customers", "customers.credit_limit > 500"),)))
    given = grant(shop, sam)
    reply = sam.ask("revenue")
    assert "covered" in reply.text
    shop.do("revoke_grant", id=given.id)
    grant(shop, sam, hidden_columns=["customers.credit_limit"])
    assert sam.do("get_turn", turn_id=reply.turn_id).withheld


def test_an_answer_is_withheld_once_a_new_join_carries_the_filter_to_what_it_read(shop, sam):
    joins = shop.do("get_contract", source="shop").contract.joins
    approve(shop, without_the_customers_join)
    grant(shop, sam, row_filters=FRENCH)
    orders, products = sam.ask("how many orders"), sam.ask("how many products")
    approve(shop, lambda contract: replace(contract, joins=joins))
    assert [sam.do("get_turn", turn_id=each.turn_id).withheld for each in (orders, products)] == [True, False]


def test_a_new_draft_that_loses_the_join_of_a_filter_is_not_approved_even_if_the_grant_came_after_it(
    admin, sam, new_database
):
    source = {"name": "shop", "url": new_database(SHOP), "definitions": DEFINITIONS}
    admin.do("add_source", **source, approve=True)
    with psycopg.connect(source["url"]) as connection:
        connection.execute("ALTER TABLE orders DROP CONSTRAINT orders_customer_id_fkey")
        connection.execute("ALTER TABLE orders RENAME customer_id TO x; UPDATE orders SET x = x + 500")
    draft = admin.do("add_source", **source)
    given = grant(admin, sam, row_filters=FRENCH)
    with pytest.raises(Refused, match="row filter reaches"):
        admin.do("approve_contract", source="shop", version=draft.version)
    with pytest.raises(Refused, match="row filter reaches"):
        admin.do("add_source", **source, approve=True)
    admin.do("revoke_grant", id=given.id)
    admin.do("approve_contract", source="shop", version=draft.version)


def test_a_new_draft_may_lose_a_table_that_a_filter_reached(admin, sam, new_database):
    source = {"name": "shop", "url": new_database(SHOP), "approve": True}
    admin.do("add_source", **source)
    grant(admin, sam, row_filters=FRENCH)
    with psycopg.connect(source["url"]) as connection:
        connection.execute("DROP TABLE order_lines")
    admin.do("add_source", **source)
    assert rows(sam, "SELECT count(*) FROM orders") == [[3]]


def test_limits_hold_on_partitions_and_heirs_at_any_depth_and_in_any_schema(admin, sam, new_database):
    parts = """
        CREATE SCHEMA parts;
        CREATE TABLE visits (x integer, year integer, note text) PARTITION BY LIST (year);
        CREATE TABLE visits_24 PARTITION OF visits FOR VALUES IN (2024) PARTITION BY RANGE (x);
        CREATE TABLE parts.leaf PARTITION OF visits_24 (FOREIGN KEY (x) REFERENCES customers) DEFAULT;
        INSERT INTO visits VALUES (1, 2024, 'French'), (2, 2024, 'German');
        CREATE TABLE chains (owner text REFERENCES agents) INHERITS (customers);
        INSERT INTO chains (customer_id, name, country) VALUES (6, 'Six', 'France'), (7, 'Seven', 'Spain');
    """
    admin.do("add_source", name="shop", url=new_database(SHOP + parts), approve=True)
    grant(admin, sam, row_filters=FRENCH, hidden_columns=["customers.credit_limit"])
    assert (rows(sam, "SELECT note FROM visits"), rows_of(sam.ask("how many customers"))) == ([["French"]], [[3]])
    assert rows(sam, "SELECT count(*) FROM ONLY customers") == [[2]]
    for table in ("visits_24", "parts.leaf", "chains"):
        with pytest.raises(Refused, match="no table"):
            rows(sam, f"SELECT count(*) FROM {table}")


def test_staff_who_may_read_an_answer_learn_nothing_else_of_its_askers_grants(shop, brain, sam):
    member = add_person(brain, "member@example.com")
    grant(shop, member, hidden_columns=["customers.city"], row_filters={"customers": "name = 'Larkspur'"})
    grant(shop, sam, tables=["products"])
    asked = member.ask("how many products")
    (turn,) = sam.do("read_member_chat", conversation_id=asked.conversation_id).conversation.turns
    text = msgspec.json.encode(turn).decode()
    assert (rows_of(turn), "Larkspur" in text, "credit_limit" in text) == ([[4]], False, False)
