"""Telling people, once, that a token or a grant of theirs is about to expire."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NamedTuple

from commands.brain import voice_of
from commands.call import Call
from commands.jobs import job
from commands.notifications import notify_once
from commands.unit import Unit
from domain.voice import translatable
from projections.company import queries as settings
from projections.grants import queries as grants
from projections.people import queries as people
from projections.sources import queries as sources
from projections.workspaces import queries as workspaces

_NOTICE = timedelta(days=7)
_TOKEN = translatable("Your API token “{name}” expires on {moment}.")
_GRANT = translatable("A grant that gives you “{name}” expires on {moment}. Ask an admin if you need it for longer.")


class _Expiry(NamedTuple):
    user: people.User
    id: str
    template: str
    link: str
    name: str
    time: datetime


@job("0 8 * * *")
def warn_of_expiry(call: Call, due: datetime) -> None:
    now = datetime.now(UTC)
    everyone = [user for user in people.everyone(call.sql, call.actor.tenant) if user.active]
    for expiry in [*_tokens(call, everyone, now), *_grants(call, everyone, now)]:
        call.write(partial(_warn, expiry))


def _warn(expiry: _Expiry, unit: Unit) -> None:
    local = expiry.time.astimezone(settings.zone(unit.sql, unit.actor.tenant))
    moment = voice_of(expiry.user.locale).moment(local)
    notify_once(
        unit, expiry.user.id, f"expiry/{expiry.id}", expiry.template, expiry.link, name=expiry.name, moment=moment
    )


def _tokens(call: Call, everyone: list[people.User], now: datetime) -> Iterator[_Expiry]:
    """One that was made to last a day or so needs no warning."""
    by_email = {user.email: user for user in everyone}
    for token in people.tokens(call.sql, call.actor.tenant):
        soon = token.expires and token.expires - now <= _NOTICE and token.expires - token.created > timedelta(days=2)
        if token.expires and soon and token.email in by_email:
            yield _Expiry(
                by_email[token.email], token.id, _TOKEN, "/account", token.name or token.id[:8], token.expires
            )


def _grants(call: Call, everyone: list[people.User], now: datetime) -> Iterator[_Expiry]:
    sql, tenant = call.sql, call.actor.tenant
    ending = {
        each.id for each in grants.everything(sql, tenant) if each.expires and now < each.expires <= now + _NOTICE
    }
    names = {each.id: each.name for each in sources.everything(sql, tenant)}
    names |= {each.id: each.name for each in workspaces.everything(sql, tenant)}
    for user in everyone if ending else ():
        for grant in grants.held(sql, tenant, user.id):
            if grant.expires and grant.id in ending:
                name = names.get(grant.resource) or grant.resource or grant.kind
                yield _Expiry(user, grant.id, _GRANT, "", name, grant.expires)
