from datetime import timedelta

import pytest

from domain.errors import Forbidden
from tests.support.installation import Person, add_person, events, today


@pytest.fixture
def auditor(brain):
    return add_person(brain, "auditor@example.com", "auditor")


def contents(person, **filters):
    return [each.contents for each in person.do("list_events", limit=1000, **filters).items]


def test_pages_hold_each_of_the_tenants_events_once_and_no_other_tenants(brain, shop, auditor):
    add_person(brain, "theirs@example.com", "admin", "default-2")
    shop.ask("revenue")
    seen, cursor = [], None
    while cursor or not seen:
        page = auditor.do("list_events", limit=4, cursor=cursor)
        seen, cursor = seen + [each.id for each in page.items], page.next_cursor
    assert seen[::-1] == [each.envelope.id for each in events(brain) if each.envelope.tenant == "default"]
    assert page.total == len(seen)


def test_events_are_found_by_tag_actor_day_stream_and_request(shop, auditor):
    turn = shop.ask("revenue")
    (asked,) = auditor.do("list_events", tag="turn.ask", actor=shop.email, day=today()).items
    assert (asked.stream, asked.actor_email) == (f"turn/{turn.turn_id}", shop.email)
    assert len(contents(auditor, correlation=asked.correlation)) == len(contents(auditor, stream=asked.stream)) + 1
    for filters in ({"day": today() - timedelta(days=2)}, {"actor": auditor.email}, {"tag": "%"}):
        assert contents(auditor, **filters) == []


def test_contents_need_a_history_grant_and_go_with_it(shop, auditor):
    assert set(contents(auditor)) == set(contents(shop)) == {None}
    grant = shop.do("grant_access", email=auditor.email, kind="history")
    assert {each["email"] for each in contents(auditor, tag="user.added")} == {shop.email, auditor.email}
    assert not any("digest" in each for each in contents(auditor, tag="credential."))
    assert set(contents(Person(shop.brain, auditor.do("create_token", clearance="internal").secret))) == {None}
    shop.do("revoke_grant", id=grant.id)
    assert set(contents(auditor)) == {None}


def test_a_history_grant_opens_no_chat_or_contract_that_is_shut_elsewhere(brain, shop, auditor):
    colleague = add_person(brain, "colleague@example.com", "admin")
    turn = shop.ask("revenue of Larkspur")
    for person in (shop, auditor, colleague):
        shop.do("grant_access", email=person.email, kind="history")
    assert set(contents(auditor, stream="source/")) == {None}
    assert all(contents(colleague, stream="source/"))
    for person in (auditor, colleague):
        assert set(contents(person, stream="turn/") + contents(person, stream="conversation/")) == {None}
    assert contents(shop, tag="turn.asked")[0]["question"] == "revenue of Larkspur"
    shop.do("delete_conversation", conversation_id=turn.conversation_id)
    assert set(contents(shop, stream="turn/")) == {None}


def test_a_members_chat_is_read_only_with_grants_that_cover_it_and_the_reading_is_recorded(brain, shop, auditor):
    member = add_person(brain, "member@example.com")
    shop.do("grant_source", email=member.email, source="shop")
    shop.do("grant_access", email=auditor.email, kind="history")
    member.ask("revenue")
    assert (set(contents(auditor, stream="turn/")), contents(auditor, tag="chat.read")) == ({None}, [])
    shop.do("grant_source", email=auditor.email, source="shop")
    assert contents(auditor, tag="turn.ended")[0]["answer"]["tables"]
    assert contents(auditor, tag="chat.read") == [{"owner": member.actor.id, "turns": 1, "withheld": 0}]


def test_a_history_grant_does_not_make_an_auditor(brain, admin):
    staff = add_person(brain, "staff@example.com", "staff")
    admin.do("grant_access", email=staff.email, kind="history")
    with pytest.raises(Forbidden):
        staff.do("list_events")


def test_a_console_query_is_shown_only_to_those_who_may_read_all_of_its_source(shop, auditor):
    shop.do("run_query", source="shop", sql="SELECT name FROM customers")
    for person in (shop, auditor):
        shop.do("grant_access", email=person.email, kind="history")
    assert contents(shop, tag="console.")[0]["sql"] == "SELECT name FROM customers"
    assert contents(auditor, tag="console.") == [None]
