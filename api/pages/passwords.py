"""Choosing a password from outside: at set-up, on an invitation, or after forgetting it."""

from __future__ import annotations

from typing import Any

from litestar import Response, get, post
from litestar.background_tasks import BackgroundTask
from litestar.params import FromPath

from adapters.telemetry import presentable
from api.gateway import Http
from api.rendering import voice_for
from api.visitors import call, let_in, posted, show, sign_in_form
from domain.errors import BrainError


async def _set_up_form(request: Http, secret: str, error: BrainError | None = None, **typed: object) -> Response[str]:
    try:
        tenant = await call(request, "check_setup_link", {"secret": secret})
    except BrainError as spent:
        return await sign_in_form(request, spent)
    return show(request, "set_up", error, tenant, typed=typed)


@get("/set-up/{secret:str}")
async def set_up_page(request: Http, secret: FromPath[str]) -> Response[str]:
    return await _set_up_form(request, secret)


@post("/set-up/{secret:str}", status_code=200)
async def set_up(request: Http, secret: FromPath[str]) -> Response[Any]:
    fields = await posted(request) | {"secret": secret, "locale": voice_for(request).locale}
    try:
        return let_in(request, await call(request, "set_up", fields))
    except BrainError as error:
        return await _set_up_form(request, secret, error, name=fields.get("name", ""), email=fields.get("email", ""))


async def _password_form(request: Http, secret: str, error: BrainError | None = None) -> Response[str]:
    try:
        link = await call(request, "check_password_link", {"secret": secret})
    except BrainError as spent:
        return await sign_in_form(request, spent)
    return show(request, "password", error, link.tenant, link=link)


@get("/password/{secret:str}")
async def password_page(request: Http, secret: FromPath[str]) -> Response[str]:
    """Opening the link does not use it up, since mail scanners open links too."""
    return await _password_form(request, secret)


@post("/password/{secret:str}", status_code=200)
async def choose_password(request: Http, secret: FromPath[str]) -> Response[Any]:
    fields = await posted(request) | {"secret": secret}
    try:
        return let_in(request, await call(request, "choose_password", fields))
    except BrainError as error:
        return await _password_form(request, secret, error)


@get("/forgot-password")
async def forgot_page(request: Http) -> Response[str]:
    return show(request, "forgot", sent=False, options=await call(request, "get_sign_in_options", {}))


@post("/forgot-password", status_code=200)
async def forgot(request: Http) -> Response[str]:
    """The mail leaves after the reply, whose timing would otherwise show whether the address is someone's."""
    fields = await posted(request)

    async def send() -> None:
        try:
            await call(request, "request_password_reset", fields)
        except Exception as error:
            presentable(error)

    response = show(request, "forgot", sent=True, options=await call(request, "get_sign_in_options", {}))
    response.background = BackgroundTask(send)
    return response


ROUTES = (set_up_page, set_up, password_page, choose_password, forgot_page, forgot)
