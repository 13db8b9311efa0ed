import pytest

from domain.errors import NotFound
from tests.support.installation import add_person, rows_of, until


def finished(person, started):
    return until(lambda: (turn := person.do("get_turn", turn_id=started.turn_id)).status and turn)


def without(person, reply, text):
    (place,) = [
        n for n, facet in enumerate(reply.bases[0].facets) if text in facet.text and facet.kind in ("filter", "period")
    ]
    return finished(person, person.do("remove_filter", turn_id=reply.turn_id, facet=place))


def test_filters_are_removed_one_by_one_and_such_a_turn_can_be_asked_again(shop):
    in_france = without(shop, shop.ask("units for customers in France in 2024"), "2024")
    assert (in_france.question, rows_of(in_france)) == ("The same, without “2024”", [[76]])
    everywhere = without(shop, in_france, "France")
    assert (
        rows_of(everywhere)
        == rows_of(finished(shop, shop.do("regenerate_turn", turn_id=everywhere.turn_id)))
        == [[206]]
    )


def test_a_threshold_is_removed_too(shop):
    reply = shop.ask("customers with revenue over 1000")
    assert (len(rows_of(reply)), len(rows_of(without(shop, reply, ">")))) == (1, 4)


def test_only_a_filter_of_ones_own_turn_can_be_removed(shop, brain):
    reply, other = shop.ask("units in 2024"), add_person(brain, "other@example.com", "admin")
    for person, fields in ((shop, {"facet": 0}), (shop, {"facet": 1, "table": 1}), (other, {"facet": 1})):
        with pytest.raises(NotFound):
            person.do("remove_filter", turn_id=reply.turn_id, **fields)
