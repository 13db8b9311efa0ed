"""Signing in, with a password or a one-time link."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from litestar import Response, get, post
from litestar.params import FromPath
from litestar.response import Redirect

from api.gateway import Http, gateway_of
from api.pages.forms import form_fields
from api.problems import describe
from api.rendering import render_for_stranger
from domain.access.actor import stranger
from domain.errors import BrainError, Forbidden


async def _sign_in(request: Http, operation: str, fields: Mapping[str, object]) -> Response[Any]:
    gateway = gateway_of(request)
    try:
        session = await gateway.call(stranger(), operation, fields)
    except BrainError as error:
        status, problem = describe(request, error)
        return render_for_stranger(request, "sign_in.html", status, problem=problem, email=fields.get("email", ""))
    return Redirect("/", status_code=303, cookies=[gateway.session_cookie(request, session.secret)])


@get("/sign-in")
async def sign_in_page(request: Http) -> Response[str]:
    return render_for_stranger(request, "sign_in.html", problem="", email="")


@post("/sign-in")
async def with_password(request: Http) -> Response[Any]:
    # There is no session yet to tie a CSRF token to, so the browser's own word on where the form came from is used.
    own = request.headers.get("origin", "").partition("://")[2] in ("", request.headers.get("host"))
    if request.headers.get("origin") == "null" or not (own or request.headers.get("sec-fetch-site") == "same-origin"):
        raise Forbidden("This page is out of date. Reload it and try again.")
    return await _sign_in(request, "sign_in", await form_fields(request))


@get("/sign-in/{secret:str}")
async def with_link(request: Http, secret: FromPath[str]) -> Response[Any]:
    return await _sign_in(request, "sign_in_with_link", {"secret": secret})


ROUTES = (sign_in_page, with_password, with_link)
