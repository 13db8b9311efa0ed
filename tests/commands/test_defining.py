import pytest

from tests.commands.test_contracts import edit, latest
from tests.conftest import DEFINITIONS

FREIGHT_TOO = "Revenue is the sum of orders.freight."
NOT_LATE = "Revenue excludes late orders."


def meaning(contract):
    return set(contract.measures), {(each.name, each.sql, frozenset(each.default_for)) for each in contract.conditions}


@pytest.mark.parametrize(("drafted", "added"), [("", DEFINITIONS), ("", FREIGHT_TOO), (DEFINITIONS, NOT_LATE)])
def test_a_definition_means_the_same_added_later_as_given_at_the_start(admin, shop_url, drafted, added):
    admin.do("add_source", name="twin", url=shop_url, definitions=f"{drafted}\n{added}")
    admin.do("add_source", name="shop", url=shop_url, definitions=drafted)
    before = latest(admin).contract
    edit(admin, "add_definition", definition=added)
    after = meaning(latest(admin).contract)
    assert meaning(before) != after == meaning(admin.do("get_contract", source="twin").contract)


def test_a_derived_measure_that_the_owner_edited_or_removed_stays_so(shop):
    edit(shop, "remove_from_contract", part="measure", name="discounts given")
    edit(shop, "set_measure", name="gross revenue", formula="SUM(order_lines.quantity)")
    edit(shop, "add_definition", definition="Carriage is the sum of orders.freight.")
    assert "discounts given" not in [each.name for each in latest(shop).contract.measures]
    edit(shop, "add_definition", definition=NOT_LATE)
    assert latest(shop).contract.measure("gross revenue").formula == "SUM(order_lines.quantity)"


def test_what_holds_unasked_outlives_other_edits(shop):
    edit(shop, "set_condition", name="real", table="orders", sql="orders.freight > 0", default_for=["*", "units"])
    edit(shop, "set_measure", name="units", formula="SUM(order_lines.quantity * 2)")
    edit(shop, "add_definition", definition=FREIGHT_TOO)
    (real,) = (each for each in latest(shop).contract.conditions if each.name == "real")
    assert real.default_for == ("*", "units")


def test_a_condition_defined_again_still_holds_unasked(shop):
    edit(shop, "set_condition", name="late", table="orders", sql="orders.freight > 0", default_for=["units"])
    edit(shop, "add_definition", definition="An order is late when its shipped date is after its order date.")
    (late,) = (each for each in latest(shop).contract.conditions if each.name == "late")
    assert ("order_date" in late.sql, late.default_for) == (True, ("units",))
