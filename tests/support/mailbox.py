"""A real mail server on loopback."""

import email
import email.policy
import socket

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

PASSWORD = "smtp-marker-9f3k2"


class Mailbox:
    """It takes mail only after a sign-in. While `refusing`, it answers each message with a temporary failure."""

    def __init__(self, **options):
        self.messages = []
        self.refusing = False
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.settings = {"host": "127.0.0.1", "port": port, "security": "none", "sender": "brain@example.com"}
        self.settings |= {"username": "brain", "password": PASSWORD}
        options |= {"authenticator": self._authenticate, "auth_require_tls": False, "server_hostname": "localhost"}
        self._controller = Controller(self, "127.0.0.1", port, **options)
        self._controller.start()

    def close(self):
        self._controller.stop()

    def _authenticate(self, server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login, given.password) == (b"brain", PASSWORD.encode()), handled=False)

    async def handle_DATA(self, server, session, envelope):
        if self.refusing or not session.authenticated:
            return "451 Try again later"
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"
