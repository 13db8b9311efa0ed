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


class RoleChanged(Event, frozen=True, tag="user.role_changed"):
    role: Role


class UserDeactivated(Event, frozen=True, tag="user.deactivated"):
    pass


class UserReactivated(Event, frozen=True, tag="user.reactivated"):
    pass


class TotpEnabled(Event, frozen=True, tag="user.totp_enabled"):
    """The seed is in the vault, never here. `step` is the time step of the code that proved it."""

    step: int


class TotpRemoved(Event, frozen=True, tag="user.totp_removed"):
    pass


class CodeAccepted(Event, frozen=True, tag="user.code_accepted"):
    """No code of this time step, or of an earlier one, is accepted again."""

    step: int


class RecoveryCodesIssued(Event, frozen=True, tag="user.recovery_codes_issued"):
    count: int


class RecoveryCodeUsed(Event, frozen=True, tag="user.recovery_code_used"):
    pass


class IdentityLinked(Event, frozen=True, tag="user.identity_linked"):
    """From now on the provider at `issuer` signs this person in as `subject`, and as nobody else."""

    personal = ("subject",)

    issuer: str
    subject: str = ""
