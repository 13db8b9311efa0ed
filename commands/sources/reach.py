"""A row filter follows the contract's joins, so a contract may not lose one that a grant relies on."""

from __future__ import annotations

from msgspec.structs import replace

from commands.unit import Unit
from domain.sources.contract import Contract
from domain.sources.editing.soundness import require_same_reach
from domain.sources.events import SourceRef
from projections.grants import queries as grants
from projections.sources.queries import Source


def _granted_contract(unit: Unit, source: Source) -> Contract:
    """The contract that grants are written against: the approved one, or until there is one the draft."""
    wanted = SourceRef(source.id, source.name, source.approved or source.latest)
    return unit.brain.library.contract(unit.actor.tenant, wanted)


def require_filters_hold(unit: Unit, source: Source, after: Contract) -> None:
    """A table that is gone shows no rows, and a grant whose filtered table is gone gives nothing."""
    before = _granted_contract(unit, source)
    remaining = replace(before, tables=tuple(each for each in before.tables if each.name in after.by_name))
    for grant in grants.everything(unit.sql, unit.actor.tenant):
        filtered, live = dict(grant.terms.row_filters).keys(), not grant.expires or grant.expires > unit.now
        if grant.resource == source.id and live and filtered <= after.by_name.keys():
            require_same_reach(remaining, after, filtered)
