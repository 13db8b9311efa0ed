"""Turning an owner's plain-language definitions into measures, conditions and words.

Each clause is tried against an ordered tuple of rules. The sentence shapes that they know are in the language packs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

from msgspec.structs import replace

from domain.sources.contract import Contract, Unclear
from domain.sources.drafting import defaults
from domain.sources.drafting.clause import Clause, NotUnderstood, without
from domain.sources.drafting.conditions import defines_condition
from domain.sources.drafting.measures import defines_measure
from domain.sources.drafting.probe import Probe
from domain.sources.drafting.restrictions import leaves_rows_out, restricts_others, sets_a_column_aside
from domain.sources.drafting.words import gives_another_word, names_percentages, names_the_date, with_preferences


def with_definitions(contract: Contract, definitions: Sequence[str], probe: Probe) -> Contract:
    """What is said of several measures at once waits until all of them are defined."""
    texts = [each for line in definitions for each in _clauses(line, probe)]
    later = [text for text in texts if restricts_others(Clause(text, contract, probe))]
    for text in (*(each for each in texts if each not in later), *later):
        contract = _understood(Clause(text, contract, probe))
    return replace(
        defaults.with_inherited_conditions(contract), glossary=tuple(dict.fromkeys((*contract.glossary, *definitions)))
    )


def _clauses(line: str, probe: Probe) -> list[str]:
    cuts = sorted(
        {(0, 0), (len(line), len(line)), *(each.span() for each in probe.languages.matches("clause_break", line))}
    )
    texts = [text for (_, start), (end, _) in pairwise(cuts) if (text := line[start:end].strip(" ."))]
    subjects = [""]
    for index, text in enumerate(texts):
        texts[index] = text = next(probe.languages.matches("lead_in", text))["rest"]
        # In "an order has shipped when ..., and is late when ...", the second clause borrows the first one's subject.
        if borrowing := next(probe.languages.matches("borrowing", text), None):
            texts[index] = f"{subjects[-1]} is {borrowing['rest']}"
        subjects += [each[0] for each in probe.languages.matches("subject", text)]
    return texts


def _understood(clause: Clause) -> Contract:
    """The first rule that fits decides. Any clause may also say in passing which of two namesakes is meant."""
    try:
        contract = next(filter(None, (each(clause) for each in _RULES)), clause.contract)
        return with_preferences(Clause(clause.text, contract, clause.probe))
    except NotUnderstood as failure:
        contract = without(clause.contract, failure.args)
        return replace(contract, unclear=(*contract.unclear, Unclear(failure.args, clause.text)))


_RULES: tuple[Callable[[Clause], Contract | None], ...] = (
    sets_a_column_aside,
    names_the_date,
    defines_measure,
    names_percentages,
    leaves_rows_out,
    defines_condition,
    gives_another_word,
)
