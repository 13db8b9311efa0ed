"""Synonyms that people propose, and that a source's owner decides on."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from commands.call import Call
from commands.operation import Input, task
from commands.sources.access import usable_source
from commands.sources.onboard import SourceName
from commands.unit import Unit, new_id
from domain.access.actor import Permission
from domain.errors import Invalid
from domain.sources import proposals
from projections.synonyms import queries as proposed

Phrase = Annotated[str, Meta(min_length=1, max_length=200)]


class ProposeSynonym(Input, frozen=True):
    """Propose that a phrase be read as other words. It changes no answer until the source's owner accepts it."""

    source: SourceName
    phrase: Phrase
    means: Phrase


class Proposed(Struct, frozen=True):
    id: str


@task(needs=Permission.CHAT)
def propose_synonym(call: Call, request: ProposeSynonym) -> Proposed:
    source = usable_source(call, request.source)
    phrase, means = " ".join(request.phrase.split()), " ".join(request.means.split())
    if not phrase or not means or phrase.casefold() == means.casefold():
        raise Invalid("A synonym needs a phrase, and other words that it stands for.")

    def record(unit: Unit) -> Proposed:
        if earlier := proposed.same(unit.sql, unit.actor.tenant, source.id, phrase, means):
            return Proposed(earlier.id)
        return Proposed(
            unit.append(proposals.STREAM, new_id(), [proposals.SynonymProposed(source.id, phrase, means)]).id
        )

    return call.once(record, Proposed).result()
