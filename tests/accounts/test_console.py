import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from ops.cli.main import brain as command_line
from tests.support.installation import Person
from tests.support.visiting import PASSWORD, App, Visitor


@pytest.fixture
def environment(settings, model):
    return {"BRAIN_HOME": str(settings.home), "BRAIN_DATABASE_URL": settings.database_url, "BRAIN_MODEL_URL": model.url}


def test_serve_prints_a_working_set_up_link_while_there_is_no_account(environment):
    command = [sys.executable, "-c", "from ops.cli.main import main; main()", "serve", "--port", "0"]
    with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, _, link = (server.stdout.readline().rpartition(" ")[2].strip() for _ in range(3))
            with Visitor(address) as browser:
                browser.post(link, data={"email": "boss@example.com", "password": PASSWORD})
                assert browser.signed_in
        finally:
            server.terminate()


def test_the_console_takes_a_person_from_invitation_to_leaving(brain, admin, environment, address, visit, monkeypatch):
    monkeypatch.setattr("adapters.telemetry.configure", lambda level: None)
    email = "new@example.com"

    def console(*words):
        return CliRunner().invoke(command_line, words, env=environment, catch_exceptions=False).stdout.splitlines()[-1]

    assert visit().get(console("user", "invite", email, "--address", address)).status_code == 200
    assert visit().get(console("user", "reset-password", email, "--address", address)).status_code == 200
    person = Person(brain, console("token", "create", email))
    assert not person.actor.limited
    App(person)
    console("user", "reset-totp", email)
    console("user", "role", email, "auditor")
    assert (person.do("get_profile").has_totp, person.actor.role) == (False, "auditor")
    for verb, active in (("deactivate", False), ("reactivate", True)):
        console("user", verb, email)
        assert admin.do("list_users", search=email).items[0].active is active
