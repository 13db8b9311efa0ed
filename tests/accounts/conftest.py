from contextlib import ExitStack

import pytest

from tests.support.installation import add_person
from tests.support.visiting import PASSWORD, Visitor


@pytest.fixture
def visit(address):
    """Opens one more client with no cookies."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Visitor(address, **options))


@pytest.fixture
def anna(brain, admin):
    """A member with a password."""
    person = add_person(brain, "anna@example.com", name="Anna Rossi")
    person.do("set_password", password=PASSWORD)
    return person


@pytest.fixture
def mail(admin, mailbox, address):
    """Gives the links that were mailed so far."""
    admin.do("set_mail_server", **mailbox.settings)
    admin.do("set_company", public_address=address)
    return lambda: [word for each in mailbox.messages for word in each.get_content().split() if "/password/" in word]
