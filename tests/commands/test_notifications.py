from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from commands.call import Call
from commands.notifications import notify, send_due_mail
from domain.access.actor import operator
from ops.wiring import open_brain
from tests.support.installation import Person, add_person, events, until

TEMPLATE = "Your API token “{name}” expires on {moment}."


def tell(brain, person, name="x", link=""):
    Call(brain, operator()).write(lambda unit: notify(unit, person.actor.id, TEMPLATE, link, name=name, moment="M"))


def later(minutes=0):
    return datetime.now(UTC) + timedelta(minutes=minutes)


def test_a_person_pages_and_reads_their_own_notifications_only(brain, admin):
    member = add_person(brain, "member@example.com")
    for name in ("{a}", "b", "c"):
        tell(brain, member, name)
    first = member.do("list_notifications", limit=2)
    (oldest,) = member.do("list_notifications", cursor=first.next_cursor).items
    assert (first.total, oldest.text) == (3, "Your API token “{a}” expires on M.")
    assert admin.do("list_notifications").items == []
    admin.do("mark_notifications_read")
    member.do("mark_notifications_read", up_to=first.items[1].number)
    assert member.do("count_notifications").unread == 1


def test_mail_is_sent_once_in_the_persons_language_by_two_processes_and_never_on_a_rebuild(
    brain, admin, settings, mailbox
):
    member = add_person(brain, "member@example.com", locale="it_IT")
    tell(brain, member, "before there was a server")
    admin.do("set_mail_server", **mailbox.settings)
    admin.do("set_company", public_address="https://brain.example.com")
    with open_brain(settings) as other, ThreadPoolExecutor(4) as threads:
        for number in range(5):
            tell(brain, member, number, "/account")
        list(threads.map(lambda through: send_due_mail(through, later()), [brain, other] * 2))
    until(lambda: len(mailbox.messages) >= 5)
    Person(brain).do("rebuild_read_models")
    send_due_mail(brain, later(10_000))
    assert sorted(each["Subject"] for each in mailbox.messages) == [
        f"Il tuo token API “{n}” scade il M." for n in range(5)
    ]
    assert "https://brain.example.com/account" in mailbox.messages[0].get_content()


def test_the_server_mails_by_itself_and_tries_again_after_a_failure(brain, admin, mailbox):
    admin.do("set_mail_server", **mailbox.settings)
    mailbox.refusing = True
    tell(brain, admin)
    until(lambda: events(brain)[-1].event.stored_tag() == "inbox.mail_failed")
    mailbox.refusing = False
    send_due_mail(brain, later())
    assert mailbox.messages == []
    for minutes in (2, 10_000):
        send_due_mail(brain, later(minutes))
    assert [each["To"] for each in mailbox.messages] == [admin.email]


def test_mail_that_keeps_failing_is_given_up(brain, admin, mailbox):
    admin.do("set_mail_server", **mailbox.settings)
    mailbox.refusing = True
    tell(brain, admin)

    def failures():
        send_due_mail(brain, later(10_000))
        return [each.event.stored_tag() for each in events(brain)].count("inbox.mail_failed")

    until(lambda: failures() == 6)
    assert (failures(), admin.do("count_notifications").unread) == (6, 1)
