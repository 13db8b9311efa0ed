"""A person's own account."""

from __future__ import annotations

from babel import Locale
from litestar import Response, get

from api.gateway import Http, visit_of
from api.rendering import render
from domain.voice import LOCALES


@get("/account")
async def account(request: Http) -> Response[str]:
    visit = await visit_of(request)
    locales = [(locale, Locale.parse(locale).display_name) for locale in LOCALES]
    profile, tokens = await visit.call("get_profile"), await visit.call("list_tokens")
    return render(visit, "account.html", profile=profile, tokens=tokens.items, locales=locales)


ROUTES = (account,)
