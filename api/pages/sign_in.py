"""Signing in: with a password, a one-time link or a provider, and then with a code."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from litestar import Response, get, post
from litestar.params import FromPath
from litestar.response import Redirect

from api.gateway import Http, gateway_of, own_address
from api.visitors import call, let_in, posted, show, sign_in_form, tenant_of, valid_tenant
from commands.access.sso import CALLBACK
from domain.errors import BrainError, Unauthenticated

_FLOW_COOKIE = "_sso"


async def _sign_in(
    request: Http, operation: str, fields: Mapping[str, object], tenant: str | None = None
) -> Response[Any]:
    try:
        return let_in(request, await call(request, operation, fields, tenant))
    except BrainError as error:
        return await sign_in_form(request, error, fields.get("email", ""), tenant)


@get("/sign-in")
async def sign_in_page(request: Http) -> Response[str]:
    return await sign_in_form(request)


@post("/sign-in", status_code=200)
async def with_password(request: Http) -> Response[Any]:
    return await _sign_in(request, "sign_in", await posted(request))


@get("/sign-in/{secret:str}")
async def with_link(request: Http, secret: FromPath[str]) -> Response[Any]:
    return await _sign_in(request, "sign_in_with_link", {"secret": secret})


@post("/code", status_code=200)
async def with_code(request: Http) -> Response[Any]:
    fields = await posted(request)
    try:
        return let_in(request, await call(request, "sign_in_with_code", fields))
    except Unauthenticated as error:
        return await sign_in_form(request, error)
    except BrainError as error:
        return show(request, "code", error, secret=fields.get("secret", ""))


@get("/sso")
async def to_provider(request: Http) -> Response[Any]:
    try:
        departure = await call(request, "begin_sso", {"address": own_address(request)})
    except BrainError as error:
        return await sign_in_form(request, error)
    kept = f"{tenant_of(request)}.{departure.secret}"
    cookie = gateway_of(request).cookie(request, _FLOW_COOKIE, kept, timedelta(minutes=10))
    return Redirect(departure.url, status_code=303, cookies=[cookie])


@get(CALLBACK)
async def from_provider(request: Http) -> Response[Any]:
    gateway = gateway_of(request)
    tenant, _, secret = gateway.cookie_value(request, _FLOW_COOKIE).partition(".")
    fields = {name: request.query_params.get(name, "") for name in ("state", "code")}
    fields |= {"address": own_address(request), "secret": secret}
    response = await _sign_in(request, "finish_sso", fields, valid_tenant(tenant))
    response.set_cookie(gateway.cookie(request, _FLOW_COOKIE, "", timedelta(0)))
    return response


ROUTES = (sign_in_page, with_password, with_link, with_code, to_provider, from_provider)
