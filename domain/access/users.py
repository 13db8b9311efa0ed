"""People's accounts."""

from domain.access.actor import Role
from domain.events import Event, Stream
from domain.voice import Locale

STREAM: Stream[None] = Stream("user")


class UserAdded(Event, frozen=True, tag="user.added"):
    personal = ("email", "name")

    role: Role
    locale: Locale
    email: str = ""
    name: str = ""


class ProfileEdited(Event, frozen=True, tag="user.profile_edited"):
    personal = ("name",)

    locale: Locale | None = None
    name: str | None = None


class PasswordSet(Event, frozen=True, tag="user.password_set"):
    """The hash is in the vault, never here."""
