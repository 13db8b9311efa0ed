"""API tokens."""

from __future__ import annotations

from commands.access.authenticate import Issued, issue
from commands.access.users import Email, Name, own_account, user_with
from commands.call import Call
from commands.operation import Id, Input, Page, Paged, command, page_of, query
from commands.unit import Unit
from domain.access import credentials
from domain.access.actor import Permission
from domain.access.credentials import Kind
from domain.errors import NotFound
from domain.events import Receipt
from projections.people import queries as people


class CreateToken(Input, frozen=True):
    """Create an API token that acts as you."""

    name: Name = ""


@command(needs=Permission.OWN_ACCOUNT)
def create_token(unit: Unit, request: CreateToken) -> Issued:
    return issue(unit, Kind.TOKEN, own_account(unit.sql, unit.actor).id, None, request.name)


class CreateTokenFor(Input, frozen=True):
    """Create an API token that acts as someone else."""

    email: Email


@command(needs=Permission.OPERATE)
def create_token_for(unit: Unit, request: CreateTokenFor) -> Issued:
    return issue(unit, Kind.TOKEN, user_with(unit.sql, unit.actor, request.email).id, None)


class ListTokens(Paged, frozen=True):
    """List your API tokens."""


@query(needs=Permission.OWN_ACCOUNT)
def list_tokens(call: Call, request: ListTokens) -> Page[people.Credential]:
    return page_of(people.credentials_of(call.sql, call.actor.id, Kind.TOKEN), request)


class RevokeToken(Input, frozen=True):
    """Revoke one of your API tokens. It fails from the next request on."""

    id: Id


@command(needs=Permission.OWN_ACCOUNT)
def revoke_token(unit: Unit, request: RevokeToken) -> Receipt:
    if request.id not in [token.id for token in people.credentials_of(unit.sql, unit.actor.id, Kind.TOKEN)]:
        raise NotFound("You have no such token.")
    return unit.change(credentials.STREAM, request.id, credentials.revoke)
