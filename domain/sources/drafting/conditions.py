"""Definitions of words for some of a table's rows."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec.structs import replace

from domain.sources.contract import Condition, Contract, Synonym, Table
from domain.sources.drafting.clause import Clause, NotUnderstood, without
from domain.sources.drafting.restrictions import rows_described
from domain.sources.plan import Aggregate, Field, Meets, Plan
from domain.sources.reading.items import Entity


def defines_condition(clause: Clause) -> Contract | None:
    """ "An order is late when it ships after its due date", "an active product is one that is not discontinued"."""
    for found in clause.shaped("conditional"):
        for name, rows in _adjectives(clause, found):
            described = next(clause.shaped("first_statement", found["body"]))[0]
            body = f"{rows.title} with {described}"
            restriction = rows_described(clause, body, "") or rows_described(clause, described, rows.name)
            contract = without(clause.contract, name)
            if not restriction and any(set(each.words) & set(name) for each in clause.contract.conditions):
                return clause.contract  # it says again, in other words, what a yes-or-no column already means
            if restriction:
                condition = Condition(name[0], rows.name, restriction[1], name, clause.text)
                contract = replace(contract, conditions=(*contract.conditions, condition))
                if clause.probe.runs(Plan((Aggregate("count", Field(rows.name), (Meets(name[0]),)),)), contract):
                    return contract
            elif clause.plan(body):
                plural = f"{rows.title.removesuffix('s')}s with {described}"
                said = [Synonym(f"{each} {noun}", plural) for each in name for noun in rows.words]
                return replace(contract, synonyms=(*contract.synonyms, *said))
            raise NotUnderstood(*name)
    return None


def _adjectives(clause: Clause, found: re.Match[str]) -> Iterator[tuple[tuple[str, ...], Table]]:
    """The words that a condition defines, without the name of the table that they describe, and that table."""
    names = clause.names(found)
    nouns = [found.groupdict().get("rows") or "", *(names[0].split() if names else ())[::-1]]
    for noun in filter(None, nouns):
        for meaning in clause.probe.meanings(noun, clause.contract):
            if isinstance(meaning, Entity):
                root = clause.probe.languages.root
                bare = [
                    " ".join(word for word in name.split() if root(word) not in map(root, noun.split()))
                    for name in names
                ]
                # In "a customer (client) is one who ...", the bracket names the table, and no condition.
                if bare and bare[0]:
                    yield tuple(filter(None, bare)), clause.contract.table(meaning.field.table)
                return
