import ssl
from contextlib import closing
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from commands.call import Call
from commands.mail import public_address, send_mail
from domain.errors import Invalid, Refused
from ops.wiring import open_brain
from tests.support.installation import Person, add_person, events, everything_stored
from tests.support.mailbox import PASSWORD, Mailbox


def test_a_changed_setting_is_an_event_and_counts_at_once_in_another_process(brain, admin, settings, mailbox):
    with open_brain(settings) as other:
        call = Call(other, admin.actor)
        assert not send_mail(call, "a@example.com", "Before", "")
        admin.do("set_mail_server", **mailbox.settings)
        admin.do("set_company", name="Müller & Söhne", public_address="https://brain.example.com/")
        admin.do("set_calendar", time_zone="Europe/Rome")
        assert send_mail(call, "a@example.com", "Però\nBcc: b@example.com", "Città")
        assert public_address(other.database, "default") == "https://brain.example.com"
        assert Person(other).do("get_calendar").time_zone == "Europe/Rome"
    (message,) = mailbox.messages
    assert (message["Subject"], message["Bcc"], message.get_content().strip()) == (
        "Però Bcc: b@example.com",
        None,
        "Città",
    )
    assert message["From"].addresses[0].display_name == "Müller & Söhne"
    tags = [each.event.stored_tag() for each in events(brain)]
    assert tags[-3:] == ["company.mail_server_set", "company.set", "company.calendar_set"]


def test_the_mail_password_is_kept_only_sealed(brain, admin, mailbox):
    admin.do("set_mail_server", key="once", **mailbox.settings)
    assert PASSWORD not in everything_stored(brain) + repr(events(brain)) + repr(admin.do("get_mail_server"))
    admin.do("remove_mail_server")
    assert brain.log.vault.get(brain.database, "smtp/default") is None
    with pytest.raises(Refused, match="No mail server"):
        admin.do("send_test_mail")


@pytest.mark.parametrize("change", [{"host": "localhost"}, {"username": "other"}, {"security": "tls"}])
def test_a_saved_password_is_kept_for_its_own_server_only(admin, mailbox, change):
    admin.do("set_mail_server", **mailbox.settings)
    with pytest.raises(Invalid, match="Enter the password"):
        admin.do("set_mail_server", **mailbox.settings | change | {"password": ""})
    admin.do("set_mail_server", **mailbox.settings | {"password": "", "sender": "new@example.com"})
    assert admin.do("send_test_mail").to == mailbox.messages[0]["To"] == admin.email


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"password": "wrong"}, "user name or the password"),
        ({"security": "starttls"}, "STARTTLS"),
        ({"security": "tls"}, "SSL"),
    ],
)
def test_a_test_mail_says_what_is_wrong_and_never_falls_back_to_clear_text(admin, mailbox, change, problem):
    admin.do("set_mail_server", **mailbox.settings | change)
    with pytest.raises(Refused, match=problem):
        admin.do("send_test_mail")
    assert mailbox.messages == []


@pytest.mark.parametrize(
    "address", ["brain.example.com", "javascript:alert(1)", "https://a@b.example", "https://a.example/x"]
)
def test_a_public_address_is_a_scheme_and_a_host(admin, address):
    with pytest.raises(Invalid, match="public address"):
        admin.do("set_company", public_address=address)


def test_each_tenant_has_settings_of_its_own(brain, admin, mailbox):
    admin.do("set_mail_server", **mailbox.settings)
    admin.do("set_company", name="Ours")
    theirs = add_person(brain, admin.email, "admin", "other")
    assert (theirs.do("get_mail_server").server, theirs.do("get_company").name) == (None, "")


def self_signed(path):
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=mail"),
        datetime.now(UTC),
    )
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    path.write_bytes(builder.sign(key, SHA256()).public_bytes(Encoding.PEM) + private)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(path)
    return context


@pytest.mark.parametrize(("security", "option"), [("starttls", "tls_context"), ("tls", "ssl_context")])
def test_encrypted_mail_goes_only_to_a_server_whose_certificate_is_trusted(
    admin, tmp_path, monkeypatch, security, option
):
    with closing(Mailbox(**{option: self_signed(tmp_path / "mail.pem")})) as mailbox:
        admin.do("set_mail_server", **mailbox.settings | {"security": security})
        with pytest.raises(Refused, match="CERTIFICATE_VERIFY_FAILED"):
            admin.do("send_test_mail")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "mail.pem"))
        admin.do("send_test_mail")
    assert len(mailbox.messages) == 1
