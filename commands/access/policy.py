"""A tenant's rules for signing in."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from adapters import oidc
from commands.access.authenticate import require_current
from commands.access.links import can_mail
from commands.access.passwords import Secret
from commands.access.users import Name
from commands.call import Call
from commands.operation import Input, command, query, task
from commands.unit import Unit
from domain.access.actor import Permission, Role
from domain.access.sign_ins import POLICY, Provider, ProviderSet, TotpRequired
from domain.errors import Invalid, Refused, Unavailable
from domain.events import Receipt
from projections.people import queries as people

_Text = Annotated[str, Meta(min_length=1, max_length=500)]


def client_secret_name(tenant: str) -> str:
    return f"oidc/{tenant}"


class GetSignInOptions(Input, frozen=True):
    """Show what the sign-in page offers beside a password."""


class SignInOptions(Struct, frozen=True):
    provider: str | None
    reset_by_mail: bool


@query(needs=Permission.SIGN_IN)
def get_sign_in_options(call: Call, request: GetSignInOptions) -> SignInOptions:
    provider = people.policy(call.sql, call.actor.tenant).provider
    return SignInOptions(provider.label if provider else None, can_mail(call))


class GetSignInPolicy(Input, frozen=True):
    """Show which roles need two-step verification, and the single sign-on provider. Its secret is never shown."""


@query(needs=Permission.MANAGE)
def get_sign_in_policy(call: Call, request: GetSignInPolicy) -> people.SignInPolicy:
    return people.policy(call.sql, call.actor.tenant)


class RequireTotp(Input, frozen=True):
    """Require two-step verification of exactly these roles. Whoever lacks it must set it up before anything else."""

    roles: frozenset[Role] = frozenset()


@command(needs=Permission.MANAGE, opens_accounts=True)
def require_totp(unit: Unit, request: RequireTotp) -> Receipt:
    return unit.append(POLICY, unit.actor.tenant, [TotpRequired(tuple(sorted(request.roles)))])


class SetSsoProvider(Input, frozen=True):
    """Let people sign in through an OpenID Connect provider. An empty secret keeps the saved one, for the same client.

    `group_map` leads from the provider's groups to yours, and groups that it does not name are ignored. With
    `create_accounts`, anyone whom the provider vouches for becomes a member.
    """

    issuer: _Text
    client_id: _Text
    client_secret: Secret = ""
    label: Name = ""
    scopes: _Text = "openid email profile"
    create_accounts: bool = False
    groups_claim: _Text = "groups"
    group_map: Annotated[dict[_Text, _Text], Meta(max_length=1000)] = {}  # noqa: RUF012


@task(needs=Permission.MANAGE, opens_accounts=True)
def set_sso_provider(call: Call, request: SetSsoProvider) -> Receipt:
    try:
        issuer = oidc.discover(request.issuer.strip()).issuer
    except Unavailable as error:  # here it is the settings that are at fault
        raise Refused(error.template, **error.values) from None
    provider = Provider(
        issuer=issuer,
        client_id=request.client_id.strip(),
        label=request.label.strip() or "SSO",
        scopes=" ".join(dict.fromkeys(["openid", *request.scopes.split()])),
        create_accounts=request.create_accounts,
        groups_claim=request.groups_claim,
        group_map=request.group_map,
    )

    def save(unit: Unit) -> Receipt:
        require_current(unit)
        before = people.policy(unit.sql, unit.actor.tenant).provider
        if request.client_secret:
            unit.brain.log.vault.put(unit.sql, client_secret_name(unit.actor.tenant), request.client_secret)
        elif not before or (before.issuer, before.client_id) != (provider.issuer, provider.client_id):
            raise Invalid("Enter the client secret: a saved one is never sent to another provider.")
        return unit.append(POLICY, unit.actor.tenant, [ProviderSet(provider)])

    return call.once(save, Receipt).result()


class RemoveSsoProvider(Input, frozen=True):
    """Turn single sign-on off, and forget the client secret."""


@command(needs=Permission.MANAGE, opens_accounts=True)
def remove_sso_provider(unit: Unit, request: RemoveSsoProvider) -> Receipt:
    unit.brain.log.vault.delete(unit.sql, client_secret_name(unit.actor.tenant))
    return unit.append(POLICY, unit.actor.tenant, [ProviderSet(None)])
