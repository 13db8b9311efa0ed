"""Definitions of measures."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec.structs import replace
from sqlglot import exp

from domain.sources import formulas
from domain.sources.contract import Contract, Measure
from domain.sources.drafting import defaults
from domain.sources.drafting.clause import Clause, NotUnderstood, without
from domain.sources.drafting.formula_words import FormulaReader
from domain.sources.drafting.restrictions import restricted
from domain.sources.plan import Named, Plan
from domain.sources.reading.items import Amount, Attribute, Cue, Number, Test, Value

_FORMULA = ", … "  # stands in the rest of a definition where its formula was


def defines_measure(clause: Clause) -> Contract | None:
    """ "Revenue is the sum of price x quantity, excluding cancelled orders"."""
    for found in clause.shaped("meaning"):
        reader = FormulaReader(clause.contract, clause.probe, clause.text)
        words, body = clause.names(found), found["body"]
        for part, rest in _stretches(clause, body) if words else ():
            if (formula := reader.measure(part)) and not _only_mentions(clause, formula, part, body):
                return _with_measure(clause, Measure(words[0], formula, words, definition=clause.text), rest)
        if defaults.REVENUE in words and (usual := _usual_revenue(clause, body)):
            return _with_measure(clause, replace(usual, name=words[0], words=words, definition=clause.text), body)
    return None


def _only_mentions(clause: Clause, formula: str, part: str, body: str) -> bool:
    """Whether a stretch merely names another measure in passing."""
    spelt_out = "." in part or any(clause.shaped("computed", part))
    return part != body and not spelt_out and formula in [each.formula for each in clause.contract.measures]


def _stretches(clause: Clause, body: str) -> Iterator[tuple[str, str]]:
    """Each part of a definition that could be its formula, longest first, with the rest of the definition."""
    starts = {
        0,
        *(each.end() for each in re.finditer(r"[:,]\s", body)),
        *(each.start() for each in clause.shaped("formula_start", body)),
    }
    ends = {len(body), *(each.start() for each in clause.shaped("formula_end", body))}
    for start, end in sorted(((a, b) for a in starts for b in ends if a < b), key=lambda span: span[0] - span[1]):
        # A formula cut off at one of its signs would be another formula.
        if not any(clause.shaped("sign_at_the_cut", f"{body[:start]}|{body[end:]}")):
            yield body[start:end], f"{body[:start]}{_FORMULA}{body[end:]}"


def _usual_revenue(clause: Clause, body: str) -> Measure | None:
    """ "Revenue is net of discount" leaves the rest of the formula to the schema."""
    for shape, net in (("net", True), ("gross", False)):
        if any(clause.shaped(shape, body)) and not any(clause.shaped("computed", body)):
            usual = defaults.revenue(clause.contract, clause.probe.languages, net=net)
            return usual if usual != defaults.revenue(clause.contract, clause.probe.languages, net=not net) else None
    return None


def _with_measure(clause: Clause, measure: Measure, rest: str) -> Contract:
    """The measure is run before it is accepted."""
    place = next((n for n, each in enumerate(clause.contract.measures) if each.name in measure.words), None)
    measure = _by_the_line(clause, measure)
    contract = without(clause.contract, measure.words)
    measures = list(contract.measures)
    measures.insert(len(measures) if place is None else place, measure)
    contract = replace(contract, measures=tuple(measures))
    if not clause.probe.runs(Plan((Named(measure.name),)), contract):
        raise NotUnderstood(*measure.words)
    grain = formulas.grains(Named(measure.name), contract)[0]
    remainder = Clause(rest, contract, clause.probe)
    narrowed = restricted(remainder, (measure.name,), grain, measure.words, clause.text)
    if not narrowed and not _is_commentary(remainder, rest.partition(_FORMULA)[2]):
        raise NotUnderstood(*measure.words)
    contract = narrowed or contract
    dates = [
        each.field
        for found in clause.shaped("dated", rest)
        for each in clause.probe.meanings(found["date"], contract)
        if isinstance(each, Attribute) and each.kind == "date"
    ]
    dated = replace(measure, date=formulas.written(dates[0].table, dates[0].column or "")) if dates else measure
    return replace(contract, measures=tuple(dated if each == measure else each for each in contract.measures))


def _is_commentary(clause: Clause, tail: str) -> bool:
    """Whether the words that run on from a formula, up to a comma, leave it as it is. "Over all orders" does."""
    words = re.split(r"[,:(]", tail)[0]
    words = words[: min((each.start() for each in clause.shaped("commentary", words)), default=len(words))]
    meanings = clause.probe.meanings(words, clause.contract)
    return not any(
        isinstance(each, Amount | Attribute | Number | Test | Value) or each == Cue("not") for each in meanings
    )


def _by_the_line(clause: Clause, measure: Measure) -> Measure:
    """Documents' totals cannot be split by product. Their lines can, so those are summed if they come to the same."""
    lines = defaults.revenue(clause.contract, clause.probe.languages)
    if not lines or not isinstance(formulas.parse(measure.formula).this, exp.Column):
        return measure
    both = replace(clause.contract, measures=(replace(measure, name="stated"), replace(lines, name="lines")))
    return (
        replace(measure, formula=lines.formula)
        if clause.probe.agree(Named("stated"), Named("lines"), both)
        else measure
    )
