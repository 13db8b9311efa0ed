from concurrent.futures import ThreadPoolExecutor

import pyotp
import pytest

from commands.access import throttle
from commands.catalog import catalog
from domain.errors import Conflict, Forbidden, Invalid, Refused
from tests.support.installation import Person
from tests.support.visiting import PASSWORD, App


@pytest.mark.parametrize("way", ["password", "link"])
def test_no_session_starts_before_the_code(anna, visit, way):
    app, browser = App(anna), visit()
    asked = browser.sign_in(anna.email) if way == "password" else browser.follow_link(anna)
    assert not browser.cookies
    assert [browser.give_code(asked, each).status_code for each in ("", "wrong", "١٢٣٤٥٦", app.used)] == [400] * 4
    assert browser.give_code(asked, f"{app.code[:3]} {app.code[3:]}").status_code == 303
    assert browser.signed_in
    assert visit().give_code(asked, app.recovery_codes[0]).status_code == 401


def test_a_reset_link_changes_nothing_without_the_code(admin, anna, visit):
    app, browser, link = App(anna), visit(), admin.do("create_password_link", email=anna.email).link
    assert browser.post(link, data={"password": "another long password"}).status_code == 400
    assert visit().sign_in(anna.email, PASSWORD).status_code == 200
    browser.post(link, data={"password": "another long password", "code": app.code})
    assert browser.signed_in


def test_a_code_works_once_even_when_sent_twice_at_once(anna, visit):
    app = App(anna)
    for code in (app.code, app.recovery_codes[0].upper()):
        waiting = [(browser, browser.follow_link(anna)) for browser in (visit(), visit())]
        with ThreadPoolExecutor(2) as threads:
            tries = [threads.submit(browser.give_code, asked, code) for browser, asked in waiting]
        assert sorted(each.result().status_code for each in tries) == [303, 400]
    assert anna.do("get_profile").recovery_codes == 9


def test_knowing_the_password_buys_no_more_guesses_at_the_code(anna, visit, monkeypatch):
    monkeypatch.setattr(throttle, "FOR_AN_ACCOUNT", 2)
    app, browser = App(anna), visit()
    replies = [browser.give_code(browser.sign_in(anna.email), code) for code in ("x", "y", app.code)]
    assert [each.status_code for each in replies] == [400, 400, 429]


def test_someone_who_must_enrol_can_do_nothing_else_until_they_have(admin, anna, visit):
    earlier, browser = visit(), visit()
    earlier.sign_in(anna.email)
    admin.do("require_totp", roles=["member"])
    browser.follow_link(anna)
    assert {each.get(page).headers["location"] for each in (earlier, browser) for page in ("/", "/account")} == {
        "/two-step"
    }
    for name in catalog().keys() - {"begin_totp", "confirm_totp", "sign_out"}:
        with pytest.raises(Forbidden, match="two-step"):
            anna.do(name)
    assert browser.do("ask", question="revenue").status_code == 403
    browser.do("confirm_totp", code=pyotp.TOTP(browser.do("begin_totp").json()["seed"]).now())
    assert (browser.signed_in, earlier.signed_in, anna.do("get_profile").has_totp) == (True, False, True)


def test_a_promotion_brings_the_new_roles_requirement(admin, anna):
    admin.do("require_totp", roles=["staff"])
    assert not anna.actor.must_enrol
    admin.do("change_role", email=anna.email, role="staff")
    assert anna.actor.must_enrol


def test_changing_the_second_factor_takes_a_code(admin):
    with pytest.raises(Invalid):
        admin.do("confirm_totp", code="123456")
    app = App(admin)
    with pytest.raises(Conflict):
        admin.do("begin_totp")
    with pytest.raises(Refused, match="your own"):
        admin.do("reset_totp", email=admin.email)
    renewed = admin.do("renew_recovery_codes", code=app.code).codes
    with pytest.raises(Invalid):
        admin.do("remove_totp", code=app.recovery_codes[0])
    admin.do("remove_totp", code=renewed[0])
    assert not admin.do("get_profile").has_totp


def test_the_console_resets_a_lost_second_factor_and_the_requirement_stays(admin, brain, visit):
    app, browser = App(admin), visit()
    admin.do("require_totp", roles=["admin"])
    browser.give_code(browser.follow_link(admin), app.code)
    Person(brain).do("reset_totp", email=admin.email)
    assert browser.get("/").headers["location"] == "/sign-in"
    browser.follow_link(admin)
    assert browser.get("/").headers["location"] == "/two-step"
