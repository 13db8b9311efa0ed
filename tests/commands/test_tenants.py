import json

import pytest
from click.testing import CliRunner

from domain.errors import Conflict, Invalid, NotFound
from ops.cli.main import brain as command_line
from tests.conftest import DEFINITIONS
from tests.support.installation import Person, add_person, events, rows_of


@pytest.fixture
def run(brain, settings, logs):
    home = {"BRAIN_HOME": str(settings.home), "BRAIN_DATABASE_URL": settings.database_url}
    return lambda line, **more: CliRunner().invoke(command_line, line, env=home | more, catch_exceptions=False).stdout


def test_the_operator_adds_a_tenant_and_names_it_at_any_level_or_in_the_environment(run):
    run("tenant add acme")
    run("user add a@example.com --tenant acme")
    run("--tenant acme user add b@example.com", BRAIN_TENANT="default")
    run("call add_user --email c@example.com", BRAIN_TENANT="acme")
    assert run("tenant list").split() == ["acme", "default"]
    assert [json.loads(run(f"call list_users {option}"))["total"] for option in ("--tenant acme", "")] == [3, 0]


@pytest.mark.parametrize("option", ["--tenant acmee", "--tenant ''"])
def test_an_unknown_tenant_is_an_error_and_nothing_is_written(run, brain, option):
    with pytest.raises(NotFound, match="no tenant called"):
        run(f"user add a@example.com {option}")
    assert events(brain) == []


@pytest.mark.parametrize(("name", "error"), [("default", Conflict), ("a/b", Invalid), ("Acme", Invalid), ("", Invalid)])
def test_a_tenants_name_is_new_and_fits_in_an_address(brain, name, error):
    with pytest.raises(error):
        Person(brain).do("add_tenant", name=name)


def test_two_tenants_may_use_the_same_names(brain, shop, new_sqlite):
    theirs = add_person(brain, shop.email, "admin", "other")
    url = new_sqlite("CREATE TABLE orders (id integer PRIMARY KEY); INSERT INTO orders VALUES (1)")
    Person(brain, tenant="other").do("add_source", name="shop", url=url, approve=True)
    assert [rows_of(each.ask("how many orders")) for each in (shop, theirs)] == [[[6]], [[1]]]


def test_a_grant_on_a_workspace_gives_its_sources_for_as_long_as_they_are_in_it(brain, shop, shop_url):
    member = add_person(brain, "member@example.com")
    shop.do("add_source", name="outlet", url=shop_url, definitions=DEFINITIONS, approve=True)
    sales = shop.do("set_workspace", name="Sales", sources=["shop"]).id
    shop.do("grant_access", email=member.email, kind="workspace", resource=sales)

    def usable():
        return [each.name for each in member.do("list_sources").items]

    assert usable() == ["shop"]
    shop.do("set_workspace", workspace_id=sales, name="Sales", sources=["outlet"])
    assert usable() == ["outlet"]
    shop.do("delete_workspace", workspace_id=sales)
    assert usable() == []


def test_a_workspace_has_a_name_of_its_own_and_holds_only_its_tenants_sources(brain, shop):
    ours = shop.do("set_workspace", name="Sales", sources=["shop"]).id
    with pytest.raises(Conflict):
        shop.do("set_workspace", name=" sales ")
    theirs = add_person(brain, shop.email, "admin", "other")
    for fields in ({"sources": ["shop"]}, {"workspace_id": ours}):
        with pytest.raises(NotFound):
            theirs.do("set_workspace", name="Sales", **fields)
    assert [(each.name, each.sources) for each in shop.do("list_workspaces").items] == [("Sales", ("shop",))]
