"""What the pages for groups and grants share: whole lists, and a person or a group chosen in a form."""

from __future__ import annotations

from typing import Any

from litestar import Response

from api.gateway import Http, Visit


async def every(visit: Visit, operation: str) -> list[Any]:
    """All the pages of a list."""
    page = await visit.call(operation, limit=1000)
    items = list(page.items)
    while page.next_cursor:
        page = await visit.call(operation, limit=1000, cursor=page.next_cursor)
        items += page.items
    return items


def chosen(who: object, group_field: str) -> dict[str, str]:
    """The operation's field for an option of the `who` macro."""
    kind, _, name = str(who).partition(":")
    return {"email" if kind == "person" else group_field: name}


async def submitted(
    visit: Visit, request: Http, operation: str, fields: dict[str, Any], go: str = ""
) -> Response[None]:
    """Run the operation, then open `go` or reload."""
    await visit.gateway.call(visit.actor, operation, fields, request.headers.get("idempotency-key"))
    return Response(None, status_code=204, headers={"HX-Redirect": go} if go else {"HX-Refresh": "true"})
