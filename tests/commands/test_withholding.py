"""What is left of a chat once rights have changed, and what staff see of someone else's."""

import pytest

from adapters.cancel import Cancel
from commands.assistant.effects import World
from commands.assistant.requests import RunQuery
from commands.call import Call
from commands.chat.views import may_read
from domain.errors import Forbidden, NotFound, Refused
from domain.grants.events import ChatRead
from projections.chat import queries as chat
from tests.support.installation import add_person, events, rows_of, today

FRENCH = {"customers": "country = 'France'"}
QUESTION = "revenue of Müller & Söhne"


@pytest.fixture
def member(brain):
    return add_person(brain, "m@example.com")


@pytest.fixture
def staff(brain):
    return add_person(brain, "s@example.com", "staff")


def grant(admin, person, **terms):
    return admin.do("grant_source", email=person.email, source="shop", **terms).id


def stored(brain, turn):
    return chat.turn(brain.database, "default", turn.turn_id)


@pytest.mark.parametrize("left", [None, FRENCH])
def test_after_a_grant_is_revoked_every_way_back_to_its_data_withholds_it(shop, member, address, left):
    given = grant(shop, member)
    turn = member.ask("top 1 customer by revenue")
    assert rows_of(turn) == [["Müller & Söhne", 2040]]
    shop.do("revoke_grant", id=given)
    if left:
        grant(shop, member, row_filters=left)
    later = [member.ask(question, turn) for question in ("and in 2024?", "export to csv")]
    with member.http(address) as client:
        streamed = client.get(f"/api/v1/turns/{turn.turn_id}/events").text
    seen = [streamed, member.do("get_conversation", conversation_id=turn.conversation_id)]
    seen += [member.do("explain_turn", turn_id=each.turn_id) for each in (turn, *later)]
    assert [word for word in ("Müller", "2040.", "2,040", "1700.") if word in repr(seen)] == []
    assert [each.title for each in member.do("list_conversations").items] == ["Withheld"]
    for operation in ("get_rows", "export_table"):
        with pytest.raises(NotFound):
            member.do(operation, turn_id=turn.turn_id)
    grant(shop, member)
    assert member.do("get_turn", turn_id=turn.turn_id) == turn


def test_an_answer_stays_when_what_was_taken_away_is_nothing_that_it_read(shop, member):
    given = grant(shop, member, row_filters=FRENCH)
    turn, credit = member.ask("revenue"), member.ask("credit limit by customer")
    shop.do("revoke_grant", id=given)
    grant(shop, member, row_filters=FRENCH, hidden_columns=["customers.credit_limit"])
    assert [member.do("get_turn", turn_id=each.turn_id).withheld for each in (turn, credit)] == [False, True]
    assert {step.exchange for step in member.do("explain_turn", turn_id=turn.turn_id).steps} == {None}


def test_a_table_is_read_again_under_present_rights_and_not_with_its_old_filter(shop, member):
    grant(shop, member, row_filters=FRENCH)
    turn = member.ask("revenue")
    grant(shop, member)
    assert (rows_of(turn), float(member.do("get_rows", turn_id=turn.turn_id).rows[0][0])) == ([[710]], 2800)


def test_a_turn_reads_nothing_under_rights_that_changed_after_it_began(shop, brain, member):
    grant(shop, member, row_filters=FRENCH)
    world = World(Call(brain, member.actor), stored(brain, member.ask("revenue")), Cancel())
    grant(shop, member)
    with pytest.raises(Refused, match="changed just now"):
        RunQuery("shop", "SELECT name FROM customers").perform(world)


def test_nobody_opens_another_persons_turn_table_export_or_stream(shop, member, staff, address):
    grant(shop, member)
    grant(shop, staff)
    turn = member.ask("revenue")
    for other in (staff, shop):
        for operation in ("get_turn", "explain_turn", "get_rows", "export_table", "regenerate_turn", "stop_turn"):
            with pytest.raises(NotFound):
                other.do(operation, turn_id=turn.turn_id)
        with other.http(address) as client:
            assert client.get(f"/api/v1/turns/{turn.turn_id}/events").status_code == 404


def test_staff_see_of_a_members_chat_only_what_their_own_grants_cover_and_the_view_is_logged(
    shop, brain, member, staff
):
    grant(shop, member)
    turn = member.ask(QUESTION)
    member.do("vote", turn_id=turn.turn_id, up=False, correction="Müller paid 2040")
    member.ask("revenue of Kestrel", turn)

    def read():
        return staff.do("read_member_chat", conversation_id=turn.conversation_id), staff.do("list_member_chats")

    without = read()
    grant(shop, staff, row_filters=FRENCH)
    seen = repr([without, read()])
    assert [word for word in ("Müller", "2040.", "2,040", "Deli") if word in seen] == []
    assert not may_read(Call(brain, staff.actor), stored(brain, turn))
    grant(shop, staff)
    reading, listed = read()
    assert (rows_of(reading.conversation.turns[0]), listed.items[0].title) == ([[2040]], QUESTION)
    assert may_read(Call(brain, staff.actor), stored(brain, turn))
    logged = [(each.envelope.actor, each.event.withheld) for each in events(brain) if isinstance(each.event, ChatRead)]
    assert logged == [(staff.actor.id, 2), (staff.actor.id, 2), (staff.actor.id, 0)]


def test_staff_write_nothing_in_a_members_chat(shop, member, staff):
    turn = member.ask("revenue")
    for attempt in (
        lambda: staff.ask("revenue", turn),
        lambda: staff.do("vote", turn_id=turn.turn_id, up=True),
        lambda: staff.do("rename_conversation", conversation_id=turn.conversation_id, title="x"),
        lambda: staff.do("delete_conversation", conversation_id=turn.conversation_id),
    ):
        with pytest.raises(NotFound):
            attempt()


def test_no_role_reads_a_chat_that_staff_wrote_even_after_they_become_a_member(shop, brain, member, staff):
    turn, reviewer = staff.ask("revenue"), add_person(brain, "r@example.com", "reviewer")
    staff.do("vote", turn_id=turn.turn_id, up=True)
    shop.do("change_role", email=staff.email, role="member")
    for reader in (shop, reviewer):
        assert (reader.do("list_member_chats").total, reader.do("list_votes", day=today()).total) == (0, 0)
        with pytest.raises(NotFound):
            reader.do("read_member_chat", conversation_id=turn.conversation_id)
    with pytest.raises(Forbidden):
        member.do("list_member_chats")


def test_an_auditor_reads_a_turn_only_with_the_history_and_the_source(shop, brain, member):
    grant(shop, member)
    turn, auditor = stored(brain, member.ask("revenue")), add_person(brain, "a@example.com", "auditor")
    shop.do("grant_access", email=auditor.email, kind="history")
    assert not may_read(Call(brain, auditor.actor), turn)
    grant(shop, auditor)
    assert may_read(Call(brain, auditor.actor), turn)
