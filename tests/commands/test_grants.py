"""Groups, grants and owners, and what a limited person gets from every way in."""

from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from msgspec.structs import replace

from adapters.sources.connect import connect, is_local
from commands.call import Call
from commands.grants.groups import set_mapped_groups
from commands.grants.rights import granted, holds
from commands.invoke import invoke
from commands.sources.access import usable_source, usable_sources
from domain.access.actor import Sensitivity, operator
from domain.errors import Conflict, Forbidden, Invalid, NotFound, Refused
from domain.grants.events import Terms
from domain.grants.outline import SOME_ROWS
from domain.grants.terms import checked
from domain.sources.contract import EVERY_FIGURE, Check, Condition, Synonym
from domain.sources.events import STREAM, ConsoleQueried, ContractApproved, ContractDrafted
from tests.conftest import SHOP
from tests.support.installation import add_person, events, rows_of, until

FRENCH = {"customers": "country = 'France'"}


@pytest.fixture
def sam(brain):
    return add_person(brain, "sam@example.com", "staff")


def grant(admin, person, **terms):
    return admin.do("grant_source", email=person.email, source="shop", **terms)


def rows(person, sql):
    return person.do("run_query", source="shop", sql=sql).rows


def contract_of(person):
    source = usable_source(Call(person.brain, person.actor), "shop")
    return person.brain.library.contract("default", source)


def approve(admin, change):
    """Approve the shop's contract as `change` makes it."""
    call, contract = Call(admin.brain, admin.actor), change(admin.do("get_contract", source="shop").contract)
    source = usable_source(call, "shop").id
    version = call.write(lambda unit: unit.append(STREAM, source, [ContractDrafted(contract)])).version
    call.write(lambda unit: unit.append(STREAM, source, [ContractApproved(version)]))


def with_table(name, **changes):
    return lambda contract: replace(
        contract, tables=tuple(replace(each, **changes) if each.name == name else each for each in contract.tables)
    )


def test_a_grant_reaches_through_nested_groups_and_fails_on_the_request_after_it_is_revoked(shop, sam):
    shop.do("create_group", name="Acme", organisation=True)
    for name, parent in (("Sales", "Acme"), ("South", "Sales")):
        shop.do("create_group", name=name)
        shop.do("add_member", group=parent, subgroup=name)
    given = shop.do("grant_source", group="acme", source="shop")
    assert sam.do("list_sources").items == []
    shop.do("add_member", group="South", email=sam.email)
    assert rows_of(sam.ask("revenue")) == [[2800]]
    assert shop.do("view_as", user_id=sam.actor.id).grants[0].through == ["South", "Sales", "Acme"]
    shop.do("revoke_grant", id=given.id)
    with pytest.raises(NotFound):
        rows(sam, "SELECT 1")
    shop.do("grant_source", group="Acme", source="shop")
    shop.do("delete_group", group="Sales")
    assert sam.do("list_sources").items == []


def test_a_grant_on_a_workspace_gives_the_sources_that_are_in_it_now(shop, sam):
    workspace = shop.do("set_workspace", name="Retail", sources=["shop"]).id
    shop.do("grant_access", email=sam.email, kind="workspace", resource=workspace)
    assert (rows(sam, "SELECT count(*) FROM orders"), shop.do("list_grants").items[0].resource) == ([[6]], "Retail")
    shop.do("set_workspace", name="Retail", workspace_id=workspace)
    assert sam.do("list_sources").items == []


def test_a_cycle_of_groups_is_refused(admin):
    for name in "abc":
        admin.do("create_group", name=name)
    admin.do("create_group", name="Acme", organisation=True)
    admin.do("add_member", group="a", subgroup="b")
    admin.do("add_member", group="b", subgroup="c")
    for group, subgroup in (("c", "a"), ("a", "a"), ("a", "Acme")):
        with pytest.raises(Refused):
            admin.do("add_member", group=group, subgroup=subgroup)
    with pytest.raises(Conflict):
        admin.do("rename_group", group="a", name="B")


def test_the_provider_replaces_only_the_memberships_that_it_gave(admin, brain, sam):
    admin.do("create_group", name="Local")
    admin.do("add_member", group="Local", email=sam.email)
    for names, expected in ((["local", "Far", ""], {"Local", "Far"}), (["Other"], {"Local", "Other"})):
        Call(brain, operator()).write(lambda unit, names=names: set_mapped_groups(unit, sam.actor.id, names))
        assert {path[-1] for path in admin.do("view_as", user_id=sam.actor.id).groups} == expected


def test_a_grant_on_any_kind_of_resource_holds_until_it_expires(admin, brain, sam):
    admin.do("grant_access", email=sam.email, kind="folder", resource="plans")
    admin.do("grant_access", email=sam.email, kind="history", expires=datetime.now(UTC) + timedelta(seconds=2))
    assert holds(brain.database, sam.actor, "history")
    assert (granted(brain.database, sam.actor, "folder"), granted(brain.database, sam.actor, "project")) == (
        ["plans"],
        [],
    )
    assert not holds(brain.database, replace(sam.actor, tenant="other"), "folder", "plans")
    assert until(lambda: not holds(brain.database, sam.actor, "history"))
    assert [each.expired for each in admin.do("list_grants").items] == [True, False]
    with pytest.raises(Invalid, match="future"):
        admin.do("grant_access", email=sam.email, kind="history", expires="2020-01-01T00:00:00")


def test_a_row_filter_reads_attributes_as_literals_and_a_missing_one_gives_no_rows(any_shop, sam):
    grant(any_shop, sam, row_filters={"orders": "agent_code = user.agent_code OR user.agent_code IS NULL"})
    grant(any_shop, sam, row_filters={"orders": "agent_code IN (user.others, 'nobody')"})
    for name, values, lines in (
        ("unused", ["S"], 0),
        ("agent_code", ["S"], 3),
        ("agent_code", ["S' OR '1'='1"], 0),
        ("agent_code", ["\\' OR 1=1 --"], 0),
        ("agent_code", [], 0),
        ("others", ["N", "S"], 9),
    ):
        any_shop.do("set_attribute", email=sam.email, name=name, values=values)
        assert rows(sam, "SELECT count(*) FROM order_lines") == [[lines]], values


def test_a_filter_holds_in_answers_names_pages_and_exports(any_shop, brain):
    member = add_person(brain, "m@example.com")
    assert rows_of(any_shop.ask("revenue of Kestrel Deli")) == [[50]]  # the admin's names are cached first
    grant(any_shop, member, row_filters=FRENCH)
    turn = member.ask("revenue by customer")
    assert rows_of(turn) == [["Kestrel Market", 700], ["=1+1", 10]]
    assert "only the rows that you were granted" in turn.text
    assert member.do("get_rows", turn_id=turn.turn_id, sort=1).rows == turn.tables[0].rows[::-1]
    assert member.do("export_table", turn_id=turn.turn_id, format="csv").file.read().count(b"\n") == 3
    near = member.ask("revenue of Kestrel")
    assert rows_of(near) == [[700]]
    assert "Deli" not in repr([member.do("explain_turn", turn_id=near.turn_id), member.do("list_sources")])


def test_a_filter_may_look_up_a_table_that_the_person_cannot_read_and_no_cte_can_stand_in_for_it(any_shop, sam):
    test = "agent_code IN (SELECT agent_code FROM agents WHERE last_name = 'Tarn')"
    grant(any_shop, sam, tables=["Orders"], row_filters={"orders": test})
    fake = "WITH agents AS (SELECT 'N' AS agent_code, 'Tarn' AS last_name)"
    assert rows(sam, f"{fake} SELECT DISTINCT agent_code FROM orders") == [["S"]]
    with pytest.raises(Refused, match="no table"):
        rows(sam, "SELECT 1 FROM agents")


@pytest.mark.parametrize(
    "terms",
    [
        {"tables": ["nothing"]},
        {"tables": []},
        {"hidden_columns": ["credit_limit"]},
        {"hidden_columns": ["customers.nothing"]},
        {"row_filters": {"orders": ""}},
        {"row_filters": {"orders": "nothing = 1"}},
        {"row_filters": {"orders": "1 = 1) OR (1 = 1"}},
        {"row_filters": {"orders": "TRUE; DELETE FROM orders"}},
        {"row_filters": {"orders": "pg_sleep(1) IS NULL"}},
        {"row_filters": {"orders": "count(*) > 1"}},
        {"row_filters": {"orders": "customers.country = 'France'"}},
    ],
    ids=str,
)
def test_a_grant_with_a_slip_in_it_is_refused_rather_than_given_wider(terms, shop_url):
    with closing(connect(shop_url)) as source, pytest.raises((Invalid, Refused)):
        tables = None if "tables" not in terms else tuple(terms["tables"])
        written = Terms(tables, tuple(terms.get("hidden_columns", ())), tuple(terms.get("row_filters", {}).items()))
        checked(written, source.structure())


def test_a_hidden_column_is_refused_wherever_it_stands_and_left_out_of_a_star(any_shop, sam):
    grant(any_shop, sam, hidden_columns=["customers.credit_limit"])
    for sql in (
        "SELECT credit_limit FROM customers",
        "SELECT name FROM customers WHERE credit_limit > 800",
        "SELECT name FROM customers ORDER BY credit_limit",
        "SELECT count(*) FROM customers GROUP BY credit_limit",
        "SELECT 1 FROM orders o JOIN customers c ON c.credit_limit > o.freight",
        "SELECT 1 FROM customers JOIN (SELECT 700 AS credit_limit) x USING (credit_limit)",
        "SELECT rank() OVER (ORDER BY credit_limit) FROM customers",
        "SELECT c FROM customers c",
        "SELECT row_to_json(c) FROM customers c",
        "SELECT count(c.*) FROM customers c WHERE (SELECT c.credit_limit) > 1",
    ):
        with pytest.raises(Refused):
            rows(sam, sql)
    assert "credit_limit" not in sam.do("run_query", source="shop", sql="SELECT * FROM customers").columns
    assert rows(sam, "SELECT count(*) FROM customers NATURAL JOIN (SELECT 700 AS credit_limit) x") == [[5]]
    assert "credit" not in msgspec.json.encode([contract_of(sam), sam.ask("customers")]).decode()
    assert sam.ask("credit limit by customer").tables == ()


def test_a_hidden_column_is_not_reached_by_position_or_behind_an_output_of_its_name(shop, sam):
    grant(shop, sam, hidden_columns=["customers.credit_limit"])
    assert rows(sam, "SELECT e FROM customers c (a, b, c, d, e) WHERE a = 2") == [[None]]
    behind = "SELECT customer_id, 1 AS credit_limit FROM customers ORDER BY credit_limit + 0 DESC, 1 LIMIT 1"
    with suppress(Refused):
        assert rows(sam, behind) == [[1, 1]]


def test_two_grants_never_give_the_rows_of_one_with_the_columns_of_the_other(any_shop, sam):
    grant(any_shop, sam, hidden_columns=["customers.credit_limit"])
    grant(any_shop, sam, hidden_columns=["customers.city"], row_filters=FRENCH)
    assert rows(sam, "SELECT count(city), count(*) FROM customers") == [[4, 5]]
    assert rows(sam, "SELECT credit_limit / 100 = 50, name FROM customers WHERE credit_limit > 500") == [
        [True, "Kestrel Market"]
    ]
    with pytest.raises(Refused, match="No one grant"):
        rows(sam, "SELECT city FROM customers ORDER BY credit_limit")
    customers = contract_of(sam).table("customers")
    assert (customers.column("credit_limit").highest, bool(customers.column("city").samples)) == ("2", True)


def test_a_view_is_no_way_round_a_filter_or_a_hidden_column(admin, sam, new_database):
    url = new_database(SHOP + "CREATE VIEW everyone AS SELECT name, country, credit_limit AS headroom FROM customers")
    admin.do("add_source", name="shop", url=url, approve=True)
    grant(admin, sam, row_filters=FRENCH)
    grant(admin, sam, hidden_columns=["customers.credit_limit"])
    with pytest.raises(Refused, match="no table"):
        rows(sam, "SELECT name FROM everyone")
    with pytest.raises(Refused, match="is a view"):
        grant(admin, sam, tables=["customers", "everyone"], row_filters=FRENCH)
    filters = FRENCH | {"everyone": "country = 'Italy'"}
    with pytest.raises(Refused, match="under another name"):
        grant(admin, sam, tables=["everyone"], row_filters=filters, hidden_columns=["customers.credit_limit"])
    grant(admin, sam, tables=["everyone"], row_filters=filters, hidden_columns=["everyone.headroom"])
    assert rows(sam, "SELECT * FROM everyone") == [["Kestrel Deli", "Italy"]]


def test_no_error_tells_of_a_hidden_row(any_shop, sam):
    grant(any_shop, sam, row_filters={"customers": "lower(upper(lower(country))) IN ('france', 'spain', 'wales')"})
    # Each fails on a row that is hidden: by a cast in PostgreSQL, and by an overflow in both.
    cast = "CAST(CASE WHEN customer_id = 3 THEN name ELSE '1' END AS int) = 1"
    overflow = "abs(-9223372036854775807 - CASE WHEN customer_id = 3 THEN 1 ELSE 0 END) > 0"
    for test in (cast, overflow):
        assert rows(sam, f"SELECT count(*) FROM customers WHERE {test}") == [[2]]
        assert rows(sam, f"SELECT count(*) FROM orders WHERE {test.replace('name', 'agent_code')}") == [[3]]


def test_a_filter_that_fails_on_a_hidden_row_does_not_quote_it(shop, sam):
    grant(shop, sam, row_filters={"customers": "CAST(name AS int) = 1"})
    with pytest.raises(Refused, match="InvalidText") as refusal:
        rows(sam, "SELECT count(*) FROM customers")
    assert "Kestrel" not in str(refusal.value)


def test_a_restricted_contract_holds_no_sample_count_or_word_of_what_is_kept_back(shop, sam):
    approve(
        shop,
        lambda contract: replace(
            contract,
            glossary=("Larkspur is our key account.", "Credit limits are secret.", "Suppliers pay late.", "Be kind."),
            hints=("Never add up ListPrice.",),
            synonyms=(Synonym("headroom", "credit limit"), Synonym("turnover", "revenue")),
            checks=(Check("covered", "customers", "customers.credit_limit > 0"),),
            conditions=(Condition("key", "customers", "customers.name = 'Larkspur'", ("key",)),),
        ),
    )
    tables = ["customers", "orders", "order_lines", "products"]
    hidden = ["customers.credit_limit", "products.list_price", "products.supplier_id"]
    grant(shop, sam, tables=tables, hidden_columns=hidden, row_filters=FRENCH)
    contract = contract_of(sam)
    text = msgspec.json.encode(contract).decode().lower()
    assert [word for word in ("larkspur", "torino", "credit", "supplier", "listprice", "2024") if word in text] == []
    assert (contract.glossary, contract.synonyms) == (("Be kind.",), (Synonym("turnover", "revenue"),))
    assert [contract.table(name).rows for name in tables] == [SOME_ROWS] * 3 + [4]


def test_a_measure_that_loses_a_column_is_declined_and_never_read_as_another(shop, sam):
    grant(shop, sam, hidden_columns=["order_lines.discount"])
    assert [each.definition for each in contract_of(sam).unclear if "revenue" in each.words] == [""]
    assert (sam.ask("revenue").tables, rows_of(sam.ask("units"))) == ((), [[206]])


def test_a_hidden_link_is_not_replaced_by_another_way_to_the_same_table(admin, sam, new_database):
    sql = "ALTER TABLE customers ADD agent_code text DEFAULT 'N' REFERENCES agents"
    admin.do("add_source", name="shop", url=new_database(SHOP + sql), approve=True)
    grant(admin, sam, hidden_columns=["orders.agent_code"])
    assert (sam.ask("revenue by agent").tables, rows_of(sam.ask("revenue"))) == ((), [[2800]])


def test_a_default_condition_on_a_hidden_column_still_holds_or_takes_its_measure_with_it(shop, sam):
    live = Condition("live", "products", "products.discontinued = FALSE", ("live",), default_for=(EVERY_FIGURE,))
    sent = Condition("sent", "orders", "orders.shipped_date IS NOT NULL", ("sent",), default_for=("revenue",))
    approve(shop, lambda contract: replace(contract, conditions=(live, sent)))
    grant(shop, sam, hidden_columns=["products.discontinued", "orders.shipped_date"])
    assert (rows_of(sam.ask("how many products")), sam.ask("revenue").tables) == ([[3]], ())


def test_a_grant_gives_nothing_once_the_contract_loses_what_it_names(shop, sam):
    grant(shop, sam, hidden_columns=["customers.credit_limit"])
    columns = shop.do("get_contract", source="shop").contract.table("customers").columns
    approve(shop, with_table("customers", columns=tuple(each for each in columns if each.name != "credit_limit")))
    assert (sam.do("list_sources").items, shop.do("list_grants").items[0].stale) == ([], True)


def test_a_fixed_filter_holds_for_the_assistant_but_not_in_the_console(any_shop):
    approve(any_shop, with_table("customers", filter="customers.country <> 'Germany'"))
    turn = any_shop.ask("revenue")
    assert (rows_of(turn), any_shop.ask("revenue of Müller & Söhne").tables) == ([[760]], ())
    assert any_shop.do("get_rows", turn_id=turn.turn_id).query == turn.tables[0].query
    assert rows(any_shop, "SELECT count(*) FROM orders") == [[6]]


def test_console_queries_refusals_and_exports_are_events(shop, brain, sam):
    grant(shop, sam, row_filters=FRENCH)
    rows(sam, "SELECT name FROM customers")
    with pytest.raises(Refused):
        rows(sam, "SELECT * FROM brain_log.events")
    assert sam.do("export_query", source="shop", sql="SELECT * FROM orders", format="csv").file.read().count(b"\n") == 4
    logged = [(each.event.rows, each.event.format) for each in events(brain) if isinstance(each.event, ConsoleQueried)]
    assert logged == [(2, None), (None, None), (3, "csv")]


def test_an_owner_who_is_only_a_member_approves_the_contract_and_a_grantee_cannot_read_it(shop, brain, shop_url):
    member = add_person(brain, "m@example.com")
    grant(shop, member)
    version = shop.do("add_source", name="shop", url=shop_url).version
    for operation in ("get_contract", "approve_contract"):
        with pytest.raises(NotFound):
            member.do(operation, source="shop", version=version)
    shop.do("set_source_owner", source="shop", email=member.email)
    member.do("approve_contract", source="shop", version=version)
    assert member.do("get_contract", source="shop").approved
    with pytest.raises(Forbidden):
        member.do("grant_source", email=member.email, source="shop")


def test_a_source_is_internal_so_a_token_cleared_for_public_data_reads_none(shop, brain):
    public = replace(shop.actor, clearance=Sensitivity.PUBLIC)
    assert usable_sources(Call(brain, public)) == []
    with pytest.raises(NotFound):
        invoke(brain, public, "get_contract", {"source": "shop"})


def test_an_admin_of_another_tenant_cannot_add_a_file_or_a_socket_of_this_machine(admin, brain, shop_url, new_sqlite):
    foreign = replace(admin.actor, tenant="other")
    for url in (shop_url, new_sqlite(SHOP)):
        with pytest.raises(Forbidden, match="Only the operator"):
            invoke(brain, foreign, "add_source", {"name": "local", "url": url})
    local = ("postgresql:///x", "postgresql://%2Fa/x", "postgresql://db,/x", "postgresql://db/x?passfile=a")
    assert (all(map(is_local, local)), is_local("postgresql://u:p@db.example.com/x")) == (True, False)
