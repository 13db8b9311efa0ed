from contextlib import closing

import pytest
from joserfc.jwk import ECKey, OctKey

from commands.invoke import invoke
from domain.access.actor import stranger
from domain.errors import Invalid, Refused
from tests.support.installation import add_person, events, everything_stored
from tests.support.provider import CLIENT_SECRET, Provider
from tests.support.visiting import App


@pytest.fixture
def provider(admin):
    with closing(Provider()) as running:
        admin.do("set_sso_provider", **running.settings)
        yield running


def way_back(browser, **params):
    return browser.get(browser.get("/sso", params=params).headers["location"]).headers["location"]


def through(browser, **params):
    return browser.get(way_back(browser, **params))


@pytest.mark.parametrize("auth_method", ["client_secret_basic", "client_secret_post"])
def test_a_person_signs_in_through_the_provider_and_is_told_of_the_link(provider, anna, visit, brain, auth_method):
    provider.auth_method, browser = auth_method, visit()
    assert "Continue with SSO" in browser.get("/sign-in").text
    through(browser)
    assert browser.do("get_profile").json()["email"] == anna.email
    assert provider.issuer in anna.do("list_notifications").items[0].text
    assert CLIENT_SECRET not in everything_stored(brain) + repr(events(brain))


def test_a_reply_that_is_wrong_in_any_way_signs_nobody_in(provider, anna, visit):
    right, key = provider.claims, provider.key
    wrong = [
        {"iss": "https://other.example"},
        {"aud": "another-client"},
        {"aud": ["brain", "another-client"], "azp": "another-client"},
        {"exp": 1},
        {"exp": None},
        {"nonce": "another"},
        {"nonce": None},
        {"sub": None},
        {"sub": ""},
        {"email": None},
        {"email_verified": False},
        {"email_verified": "false"},
        {"email_verified": None},
        {"email": "nobody@example.com"},
    ]
    for change in wrong:
        provider.claims = right | change
        assert through(visit()).status_code == 401, change
    provider.claims = right
    for provider.algorithm, provider.key in (("ES256", ECKey.generate_key()), ("HS256", OctKey.generate_key())):
        assert through(visit()).status_code == 401
    provider.algorithm, provider.key = "ES256", key
    assert through(visit()).status_code == 303


def test_a_callback_works_only_once_and_only_in_the_browser_that_left(provider, anna, visit):
    browser, other = visit(), visit()
    back, others = way_back(browser), way_back(other)
    swapped = back.partition("&")[0] + "&" + others.partition("&")[2]
    assert [visit().get(back).status_code, other.get(swapped).status_code] == [401, 401]
    back = way_back(browser)
    kept = dict(browser.cookies)
    assert [browser.get(back).status_code, visit(cookies=kept).get(back).status_code] == [303, 401]
    assert visit().get("/sso/callback?error=access_denied").status_code == 401


def test_claims_that_the_token_lacks_come_from_the_user_info_of_the_same_person(provider, anna, visit):
    provider.claims, verified = {"sub": "1"}, {"email": anna.email, "email_verified": True}
    provider.info = verified | {"sub": "2"}
    assert through(visit()).status_code == 401
    provider.claims, provider.info = {"sub": "1", "email": anna.email}, verified | {"email": "own@example.com"}
    assert through(visit()).status_code == 401
    provider.claims, provider.info = {"sub": "1"}, verified
    assert through(visit()).status_code == 303


def test_an_account_follows_the_providers_id_and_not_a_reused_address(provider, admin, anna, visit):
    through(visit())
    provider.claims |= {"sub": "2"}
    assert through(visit()).status_code == 401
    provider.claims |= {"sub": "1", "email": admin.email}
    browser = visit()
    through(browser)
    assert browser.do("get_profile").json()["email"] == anna.email
    admin.do("deactivate_user", email=anna.email)
    provider.claims |= {"email": anna.email}
    assert through(visit()).status_code == 401


def test_new_people_become_members_of_the_mapped_groups_and_leave_them_again(provider, admin, visit, mail):
    mapping = {"cn=sales,dc=example": "Sales", "finance": "Finance"}
    admin.do("set_sso_provider", **provider.settings | {"client_secret": ""}, create_accounts=True, group_map=mapping)

    def groups_after(claimed):
        provider.claims |= {"groups": claimed}
        assert through(visit()).status_code == 303
        return {group.name for group in admin.do("list_groups").items if group.members}

    assert groups_after(["cn=sales,dc=example", "Unmapped"]) == {"Sales"}
    assert groups_after("finance") == {"Finance"}
    assert groups_after(None) == set()
    (added,) = admin.do("list_users", search="anna").items
    assert (added.name, added.role, added.has_password) == ("Anna", "member", False)
    invoke(admin.brain, stranger(), "request_password_reset", {"email": added.email})
    assert mail() == []


def test_the_provider_does_not_replace_the_second_factor(provider, anna, visit):
    app, browser = App(anna), visit()
    asked = through(browser)
    assert not browser.signed_in
    browser.give_code(asked, app.code)
    assert browser.signed_in


def test_each_tenant_has_its_own_provider(provider, anna, brain, visit):
    theirs, browser = add_person(brain, anna.email, "admin", tenant="acme"), visit()
    assert browser.get("/sso", params={"tenant": "acme"}).status_code == 404
    theirs.do("set_sso_provider", **provider.settings)
    through(browser, tenant="acme")
    assert browser.do("get_profile").json()["tenant"] == "acme"


def test_bad_settings_are_refused_with_their_cause(provider, admin, visit):
    with pytest.raises(Invalid, match="https"):
        admin.do("set_sso_provider", **provider.settings | {"issuer": "login"})
    with pytest.raises(Refused, match="404"):
        admin.do("set_sso_provider", **provider.settings | {"issuer": f"{provider.issuer}/realm"})
    with closing(Provider()) as other, pytest.raises(Invalid, match="never sent"):
        admin.do("set_sso_provider", **other.settings | {"client_secret": ""})
    admin.do("remove_sso_provider")
    assert "Continue with" not in visit().get("/sign-in").text
