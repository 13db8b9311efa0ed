"""Gathering sources into workspaces, so that one grant gives them all."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta

from commands.call import Call
from commands.operation import Id, Input, Page, Paged, command, page_of, query
from commands.unit import Unit, new_id
from domain.access.actor import Permission
from domain.errors import Conflict, NotFound
from domain.events import Receipt
from domain.workspaces import STREAM, WorkspaceDeleted, WorkspaceSet
from projections.sources import queries as sources
from projections.workspaces import queries as workspaces


def _existing(unit: Unit, workspace_id: str) -> str:
    if workspace_id not in [each.id for each in workspaces.everything(unit.sql, unit.actor.tenant)]:
        raise NotFound("There is no such workspace.")
    return workspace_id


class SetWorkspace(Input, frozen=True):
    """Create a workspace or, with `workspace_id`, change one. `sources` names all that it gathers."""

    name: Annotated[str, Meta(max_length=80, pattern=r"\S")]
    sources: tuple[str, ...] = ()
    workspace_id: Id | None = None


@command(needs=Permission.MANAGE)
def set_workspace(unit: Unit, request: SetWorkspace) -> Receipt:
    tenant, name = unit.actor.tenant, request.name.strip()
    own = _existing(unit, request.workspace_id) if request.workspace_id else new_id()
    if any(each.name.lower() == name.lower() and each.id != own for each in workspaces.everything(unit.sql, tenant)):
        raise Conflict("There is a workspace called {name} already.", name=name)
    ids = {source.name: source.id for source in sources.everything(unit.sql, tenant)}
    if unknown := set(request.sources) - ids.keys():
        raise NotFound("There is no source called {name}.", name=min(unknown))
    return unit.append(STREAM, own, [WorkspaceSet(name, tuple(ids[each] for each in sorted(set(request.sources))))])


class DeleteWorkspace(Input, frozen=True):
    """Delete a workspace. Its sources stay, and grants on it give nothing more."""

    workspace_id: Id


@command(needs=Permission.MANAGE)
def delete_workspace(unit: Unit, request: DeleteWorkspace) -> Receipt:
    return unit.append(STREAM, _existing(unit, request.workspace_id), [WorkspaceDeleted()])


class ListWorkspaces(Paged, frozen=True):
    """List the workspaces, each with the names of its sources."""


@query(needs=Permission.MANAGE)
def list_workspaces(call: Call, request: ListWorkspaces) -> Page[workspaces.Workspace]:
    known = sources.everything(call.sql, call.actor.tenant)
    found = [
        workspaces.Workspace(each.id, each.name, tuple(source.name for source in known if source.id in each.sources))
        for each in workspaces.everything(call.sql, call.actor.tenant)
    ]
    return page_of(found, request)
