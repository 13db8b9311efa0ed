"""Adding a source, and approving its contract."""

from __future__ import annotations

from contextlib import closing
from typing import Annotated

from msgspec import Meta, Struct
from sqlglot import exp

from adapters.sources.connect import connect, is_local, lasting_url
from commands.brain import languages
from commands.call import Call
from commands.operation import Input, command, query, task
from commands.sources.access import manages
from commands.sources.executor import Executor
from commands.sources.library import secret_name
from commands.sources.reach import require_filters_hold
from commands.unit import Unit, new_id
from domain.access.actor import FIRST_TENANT, Permission
from domain.errors import Conflict, Forbidden, NotFound
from domain.events import Receipt
from domain.sources import events
from domain.sources.contract import Contract
from domain.sources.drafting.draft import Drafter
from domain.sources.drafting.profile import SAMPLED_ROWS
from domain.sources.events import SourceRef
from domain.sources.result import Cell
from projections.sources import queries as sources

SourceName = Annotated[str, Meta(pattern=r"^\w[\w .-]{0,62}\Z")]
_SECONDS_EACH = 20


class AddSource(Input, frozen=True):
    """Explore a database and draft its contract. Adding the same one again drafts a new version."""

    name: SourceName
    url: Annotated[str, Meta(max_length=4000)]
    definitions: Annotated[str, Meta(max_length=200_000, description="Plain-language definitions, one a line")] = ""
    approve: bool = False


class Drafted(Struct, frozen=True):
    name: str
    version: int
    approved: bool
    tables: int
    measures: list[str]
    unclear: list[str]


@task(needs=Permission.MANAGE)
def add_source(call: Call, request: AddSource) -> Drafted:
    if is_local(request.url.strip()) and not (call.actor.may(Permission.OPERATE) or call.actor.tenant == FIRST_TENANT):
        raise Forbidden("Only the operator can add a source by a file or a socket of this machine.")
    url = lasting_url(request.url.strip())
    with closing(connect(url)) as driver:
        executor = Executor(request.name, driver.structure(), driver)

        def ask(sql: exp.Query) -> list[list[Cell]]:
            return executor.run(sql.sql(executor.contract.dialect), limit=SAMPLED_ROWS, seconds=_SECONDS_EACH).rows

        definitions = [line.strip() for line in request.definitions.splitlines() if line.strip()]
        contract = Drafter(languages(), call.brain.embedder.dictionary(), ask).draft(executor.contract, definitions)

    def save(unit: Unit) -> Drafted:
        known = sources.by_name(unit.sql, unit.actor.tenant, request.name)
        source_id = _register(unit, known, request.name, driver.location)
        if known and (request.approve or not known.approved):
            require_filters_hold(unit, known, contract)
        call.brain.log.vault.put(unit.sql, secret_name(source_id), url)
        version = unit.append(events.STREAM, source_id, [events.ContractDrafted(contract)]).version
        unit.append(events.STREAM, source_id, [events.ContractApproved(version)] * request.approve)
        measures, unclear = [each.name for each in contract.measures], [each.definition for each in contract.unclear]
        return Drafted(request.name, version, request.approve, len(contract.tables), measures, unclear)

    return call.once(save, Drafted).result()


def _register(unit: Unit, known: sources.Source | None, name: str, location: str) -> str:
    if known and known.location != location:
        raise Conflict("{name} is the name of another source, at {location}.", name=name, location=known.location)
    return known.id if known else unit.append(events.STREAM, new_id(), [events.SourceAdded(name, location)]).id


def managed_source(context: Call | Unit, name: str) -> sources.Source:
    """A source whose contract the caller may read whole and change."""
    if (source := sources.by_name(context.sql, context.actor.tenant, name)) and manages(context.actor, source):
        return source
    raise NotFound("There is no source called {name}.", name=name)


class GetContract(Input, frozen=True):
    """Show a source's contract to its owner or an admin: the latest draft, or the version given."""

    source: SourceName
    version: Annotated[int, Meta(ge=1, le=10**9)] | None = None


class VersionedContract(Struct, frozen=True):
    version: int
    approved: bool
    contract: Contract


@query(needs=Permission.CHAT)
def get_contract(call: Call, request: GetContract) -> VersionedContract:
    source = managed_source(call, request.source)
    version = request.version or source.latest
    contract = call.brain.library.contract(call.actor.tenant, SourceRef(source.id, source.name, version))
    return VersionedContract(version, version == source.approved, contract)


class ApproveContract(Input, frozen=True):
    """As its owner or an admin, approve the latest draft of a source's contract, so that it is the one that answers."""

    source: SourceName
    version: int


@command(needs=Permission.CHAT)
def approve_contract(unit: Unit, request: ApproveContract) -> Receipt:
    source = managed_source(unit, request.source)
    approval = events.approve(request.version, source.latest, source.approved)
    draft = unit.brain.library.contract(unit.actor.tenant, SourceRef(source.id, source.name, source.latest))
    require_filters_hold(unit, source, draft)
    return unit.append(events.STREAM, source.id, approval)
