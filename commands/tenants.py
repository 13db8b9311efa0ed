"""Tenants: companies that share an installation and nothing else."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

from msgspec import Meta, Struct

from adapters.postgres.database import Sql
from commands.call import Call
from commands.operation import Input, Page, Paged, page_of, query, task
from commands.unit import Unit
from domain import company
from domain.access.actor import Permission, operator
from domain.errors import Conflict, NotFound
from domain.events import Receipt
from projections.company import queries as settings


def known_tenant(sql: Sql, name: str) -> str:
    if name not in settings.tenants(sql):
        raise NotFound("There is no tenant called {name}.", name=name)
    return name


class AddTenant(Input, frozen=True):
    """Add a tenant. Its name goes in addresses: lower-case letters, digits and hyphens."""

    name: Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9-]{0,39}\Z")]


@task(needs=Permission.OPERATE)
def add_tenant(call: Call, request: AddTenant) -> Receipt:
    def add(unit: Unit) -> Receipt:
        if request.name in settings.tenants(unit.sql):
            raise Conflict("There is a tenant called {name} already.", name=request.name)
        return unit.append(company.STREAM, request.name, [company.TenantAdded()])

    return replace(call, actor=operator(request.name, call.actor.channel)).once(add, Receipt).result()


class ListTenants(Paged, frozen=True):
    """List the installation's tenants."""


class Tenant(Struct, frozen=True):
    name: str
    company: str


@query(needs=Permission.OPERATE)
def list_tenants(call: Call, request: ListTenants) -> Page[Tenant]:
    return page_of(
        [Tenant(name, settings.company(call.sql, name).name) for name in settings.tenants(call.sql)], request
    )
