"""Definitions that leave rows out by default."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec.structs import replace

from domain.sources import formulas
from domain.sources.contract import EVERY_FIGURE, Condition, Contract
from domain.sources.drafting.clause import Clause, NotUnderstood
from domain.sources.drafting.columns import ColumnResolver
from domain.sources.drafting.condition_sql import condition_sql, negation
from domain.sources.drafting.formula_words import FormulaReader
from domain.sources.plan import Named
from domain.sources.reading.items import Amount, Entity, Test, Value


def restricts_others(clause: Clause) -> bool:
    return (
        not clause.computes
        and any(any(clause.shaped(each)) for each in ("negative", "only"))
        and not any(clause.shaped("conditional"))
    )


def restricted(
    clause: Clause, measures: tuple[str, ...], grain: str, words: Sequence[str], definition: str
) -> Contract | None:
    """Add what the clause leaves out, or keeps only, as conditions that hold by default for the measures."""
    added = []
    for shape in ("leaving_out", "keeping"):
        for found in clause.shaped(shape):
            rows = next(filter(None, found.groups()))
            if restriction := rows_described(clause, rows, grain):
                table, sql = restriction
                name = f"{'without' if shape == 'leaving_out' else 'only'} {clause.bare(rows)}"
                sql = negation(sql) if shape == "leaving_out" else sql
                added.append(Condition(name, table, sql, definition=definition, default_for=measures))
                if clause.probe.leaves_nothing(added[-1], clause.contract):
                    raise NotUnderstood(*words)
            elif _restricts(clause, rows, loosely=shape == "leaving_out") and not _by_its_statuses(
                clause, measures, definition
            ):
                raise NotUnderstood(*words)
    return _with_defaults(clause.contract, added) or _by_its_statuses(clause, measures, definition)


def rows_described(clause: Clause, rows: str, grain: str) -> tuple[str, str] | None:
    """The table and SQL of the rows that some words describe."""
    hints = f"{clause.text} {clause.contract.table(grain).relation}" if grain else clause.text
    if tree := FormulaReader(clause.contract, clause.probe, hints).condition(rows):
        return formulas.grain_of(tree, clause.contract), tree.sql("postgres")
    texts = [rows, f"{clause.contract.table(grain).title} with {rows}"] if grain else [rows]
    for plan in filter(None, map(clause.plan, texts)):
        if plan.subject and len(plan.by) == 1 and (sql := condition_sql(plan.filters, plan.subject, clause.contract)):
            return formulas.grain_of(formulas.parse(sql), clause.contract), sql
    return None


def _restricts(clause: Clause, rows: str, *, loosely: bool) -> bool:
    """Whether words that could not be executed pick out rows. "Excludes freight" only comments on a formula."""
    plan = clause.plan(rows)
    if plan is not None:
        return bool(plan.filters or plan.having)
    kinds = (Value, Test, Entity) if loosely else (Value, Test)
    return any(isinstance(each, kinds) for each in clause.probe.meanings(rows, clause.contract))


def sets_a_column_aside(clause: Clause) -> Contract | None:
    """ "Ignore is_legacy" is about a column, and leaves no row out."""
    columns = ColumnResolver(clause.contract, clause.probe.languages, clause.text)
    return clause.contract if any(columns.named(each["column"]) for each in clause.shaped("set_aside")) else None


def leaves_rows_out(clause: Clause) -> Contract | None:
    """ "Cancelled orders never count", "revenue excludes returns"."""
    if any(clause.shaped("conditional")) or clause.computes:
        return None
    meanings = clause.probe.meanings(clause.text, clause.contract)
    named = [each.figure.measure for each in meanings if isinstance(each, Amount) and isinstance(each.figure, Named)]
    measures = () if any(clause.shaped("everywhere")) else tuple(dict.fromkeys(named))
    words = [word for name in measures for word in clause.contract.measure(name).words]
    grain = formulas.grains(Named(measures[0]), clause.contract)[0] if measures else ""
    if any(clause.shaped("leaving_out")) or any(clause.shaped("only")):
        return restricted(clause, measures or (EVERY_FIGURE,), grain, words, clause.text)
    return _by_its_statuses(clause, measures or (EVERY_FIGURE,), clause.text)


def _by_its_statuses(clause: Clause, measures: tuple[str, ...], definition: str) -> Contract | None:
    """However it is worded, a status named beside a "no" is left out. To miss that would spoil every figure."""
    contract, added = clause.contract, []
    for part in clause.shaped("statement", re.sub(r"\([^()]*\)", "", clause.text)):
        negative = any(clause.shaped("negative", part[0])) and not any(clause.shaped("not_about_figures", part[0]))
        values = [
            each.filter
            for each in clause.probe.meanings(part[0], contract)
            if isinstance(each, Value) and not each.choices
        ]
        statuses = [
            each for each in values if not contract.table(each.field.table).label and each.field == values[0].field
        ]
        if statuses and negative:
            test = replace(statuses[0], values=tuple(value for each in statuses for value in each.values), negated=True)
            if sql := condition_sql([test], test.field.table, contract):
                name = f"without {', '.join(test.values)} {contract.table(test.field.table).title}".lower()
                added.append(Condition(name, test.field.table, sql, definition=definition, default_for=measures))
    return _with_defaults(contract, added)


def _with_defaults(contract: Contract, added: Sequence[Condition]) -> Contract | None:
    earlier = {each.name: each.default_for for each in contract.conditions}
    merged = {each.name: replace(each, default_for=(*earlier.get(each.name, ()), *each.default_for)) for each in added}
    return (
        replace(
            contract, conditions=(*(each for each in contract.conditions if each.name not in merged), *merged.values())
        )
        if added
        else None
    )
