"""Handing a message to a mail server."""

from __future__ import annotations

import smtplib
import ssl
from contextlib import closing, suppress
from email.errors import MessageError
from email.message import EmailMessage
from email.utils import formataddr, formatdate, make_msgid

from domain.company import MailServer
from domain.errors import Unavailable

_TIMEOUT_SECONDS = 15


def send(server: MailServer, password: str, sender_name: str, to: str, subject: str, body: str) -> None:
    """Certificates are checked, and a server that lacks the security asked for is never used without it."""
    try:
        message = _message(server.sender, sender_name, to, subject, body)
        with closing(_connect(server)) as connection:
            if server.security == "starttls":
                connection.starttls(context=ssl.create_default_context())
            if server.username:
                connection.login(server.username, password)
            connection.send_message(message, server.sender, [to])
            with suppress(OSError):  # the message was accepted, so this must not cause a second one
                connection.quit()
    except smtplib.SMTPAuthenticationError:
        raise Unavailable("The mail server refused the user name or the password.") from None
    except (OSError, ValueError, MessageError) as error:
        raise Unavailable("The mail was not sent: {cause}", cause=_cause(error)) from None


def _connect(server: MailServer) -> smtplib.SMTP:
    # Left to itself, smtplib asks DNS for this machine's name, which can take longer than the mail.
    place = (server.host, server.port, server.sender.rpartition("@")[2])
    if server.security == "tls":
        return smtplib.SMTP_SSL(*place, timeout=_TIMEOUT_SECONDS, context=ssl.create_default_context())
    return smtplib.SMTP(*place, timeout=_TIMEOUT_SECONDS)


def _message(sender: str, sender_name: str, to: str, subject: str, body: str) -> EmailMessage:
    message = EmailMessage()
    message["From"] = formataddr((" ".join(sender_name.split()), sender))
    message["To"] = to
    message["Subject"] = " ".join(subject.split())
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = make_msgid(domain=sender.rpartition("@")[2])
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(body, cte="quoted-printable")
    return message


def _cause(error: Exception) -> str:
    """Never the server's own words, which may repeat what it was sent."""
    if isinstance(error, smtplib.SMTPResponseException):
        return f"SMTP {error.smtp_code}"
    if isinstance(error, smtplib.SMTPNotSupportedError):
        return str(error)
    return getattr(error, "strerror", None) or type(error).__name__
