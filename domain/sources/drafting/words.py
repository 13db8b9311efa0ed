"""Definitions that give other words for things, or settle which of two namesakes is meant."""

from __future__ import annotations

import re

from msgspec.structs import replace
from sqlglot import exp

from domain.language import phrase
from domain.sources import formulas
from domain.sources.contract import Column, Contract, Measure, Synonym, Table
from domain.sources.drafting import defaults
from domain.sources.drafting.clause import Clause, NotUnderstood, without
from domain.sources.plan import Field
from domain.sources.reading.items import Attribute, Entity, Value
from domain.sources.routes import routes


def names_the_date(clause: Clause) -> Contract | None:
    """ "Periods are on the order date". What is named before a date, and belongs to its table, goes by it too."""
    if not any(clause.shaped("periods")) or clause.computes:
        return None
    contract, dates, named = clause.contract, dict[str, str | None](), list[str]()
    said = re.sub(r" \([^()]*,[^()]*\)", "", re.split(r" unless | except | or on ", clause.text)[0])
    for each in clause.probe.meanings(said, contract):
        if isinstance(each, Attribute) and each.kind == "date" and _is_told_apart(clause, each):
            table = each.field.table
            dates.setdefault(table, each.field.column)
            dates |= {
                child: None
                for child in named
                if child not in dates and not contract.table(table).label and routes(contract).reaches_one(child, table)
            }
            named = []
        elif isinstance(each, Entity):
            named.append(each.field.table)
    tables = tuple(replace(each, date=dates.get(each.name, each.date)) for each in contract.tables)
    return replace(contract, tables=tables) if dates else None


def _is_told_apart(clause: Clause, date: Attribute) -> bool:
    """The bare word "date" fits every date column, and so names none."""
    languages = clause.probe.languages
    title = clause.contract.table(date.field.table).column(date.field.column or "").title
    own = {languages.root(word) for word in title.split() if word not in languages.listed("date")}
    return not own or bool(own & {*map(languages.root, phrase(clause.text))})


def names_percentages(clause: Clause) -> Contract | None:
    """ "Margins and rates are percentages" scales the quotients that are called so."""
    if not any(clause.shaped("percent")) or clause.computes:
        return None
    root = clause.probe.languages.root
    said = {*map(root, phrase(clause.text))}

    def scaled(measure: Measure) -> Measure:
        quotient = isinstance(formulas.parse(measure.formula), exp.Div) and "100" not in measure.formula.replace(
            "/ 100", ""
        )
        return (
            replace(measure, formula=f"100 * {measure.formula}")
            if quotient and root(measure.name.split()[-1]) in said
            else measure
        )

    return replace(clause.contract, measures=tuple(map(scaled, clause.contract.measures)))


def gives_another_word(clause: Clause) -> Contract | None:
    """ "A rep is an employee", "country means the customer's country", "ARPU = revenue per user"."""
    for found in (*clause.shaped("meaning"), *clause.shaped("counts_as")):
        words, body = clause.names(found), re.split(r",| \(", found["body"])[0]
        body = next(clause.shaped("article", re.split(r" unless ", body)[0]))["rest"]
        plan = clause.plan(body) if words else None
        if (
            plan
            and plan.by
            and not plan.by[0].column
            and (bare := next(clause.shaped("on_its_own", found["name"]), None))
        ):
            columns = [
                each
                for each in clause.contract.table(plan.by[0].table).columns
                if bare["word"].lower() in each.title.split()
            ]
            return _with_words(clause.contract, Field(plan.by[0].table, columns[0].name), ()) if columns else None
        if (
            plan
            and not any(_names_a_table(clause, word) for word in words)
            and len(plan.by) in (1, 2)
            and not (plan.figures or plan.filters or plan.by[-1].via or plan.by[-1].since)
        ):
            return _with_words(clause.contract, plan.by[-1], words)
        if plan and found["body"].endswith(body) and not _names_a_table(clause, words[0]):
            contract = without(clause.contract, words)
            return replace(contract, synonyms=(*contract.synonyms, *(Synonym(word, body) for word in words)))
        grammar = any(phrase(word) in each.cues for word in words for each in clause.probe.languages.by_code.values())
        if (
            words
            and not grammar
            and not any(_names_a_table(clause, word) for word in words)
            and (any(clause.shaped("computed", found["body"])) or defaults.REVENUE in words)
        ):
            raise NotUnderstood(*words)
    return None


def _names_a_table(clause: Clause, words: str) -> bool:
    root = clause.probe.languages.root
    return any([*map(root, words.split())] == [*map(root, each.title.split())] for each in clause.contract.tables)


def with_preferences(clause: Clause) -> Contract:
    """ "A sale belongs to the customer's country" settles which country is meant."""
    contract = clause.contract
    for found in clause.shaped("possessive"):
        if (plan := clause.plan(found[0])) and plan.by and plan.by[-1].column:
            contract = _with_words(contract, plan.by[-1], ())
    for found in clause.shaped("valued"):
        for price in (each for each in clause.probe.meanings(found[1], contract) if isinstance(each, Attribute)):
            contract = _with_words(contract, price.field, ())
    for found in clause.shaped("bracketed"):
        noun = next((each for each in clause.probe.meanings(found["noun"], contract) if isinstance(each, Entity)), None)
        listed = tuple(clause.bare(each) for each in found["inside"].split(","))
        meanings = [[one for one in clause.probe.meanings(each, contract) if one != noun] for each in listed]
        other_tables = any(isinstance(one, Entity) for each in meanings for one in each)
        values = all(any(isinstance(one, Value) for one in each) for each in meanings)
        plain = all(len(each.split()) <= 2 and each.replace(" ", "").isalpha() for each in listed)
        if noun and plain and not other_tables and not values:
            contract = _with_words(contract, Field(noun.field.table), listed)
        else:
            contract = gives_another_word(Clause(found["inside"], contract, clause.probe)) or contract
    for each in clause.probe.meanings(clause.text, contract) if any(clause.shaped("goes_by")) else ():
        contract = (
            _by_its_last_word(contract, each.field)
            if isinstance(each, Attribute) and each.kind == "text" and not each.partly
            else contract
        )
        if isinstance(each, Entity) and (via := each.field.via):
            # Of two joins to one table, the earlier is taken when a question names neither.
            contract = replace(contract, joins=tuple(sorted(contract.joins, key=lambda one: one.name not in via)))
    return contract


def _by_its_last_word(contract: Contract, field: Field) -> Contract:
    """If sales go by the billing country, "country" means that, and "city" the billing city."""
    table = contract.table(field.table)
    first, *rest = table.column(field.column or "").title.split()
    siblings = [each for each in table.columns if rest and each.title.startswith(f"{first} ")]
    for each in siblings:
        contract = _with_words(contract, Field(table.name, each.name), (each.title.removeprefix(f"{first} "),))
    return contract


def _with_words(contract: Contract, field: Field, words: tuple[str, ...]) -> Contract:
    """Give a table or column more words. A column so named is preferred to its namesakes."""
    title = contract.table(field.table).column(field.column).title if field.column else None

    def column(table: Table, each: Column) -> Column:
        if (table.name, each.name) == (field.table, field.column):
            return replace(each, words=tuple(dict.fromkeys((*each.words, *words))), preferred=True)
        return replace(each, preferred=False) if each.title == title else each

    def table(each: Table) -> Table:
        more = words if (each.name, None) == (field.table, field.column) else ()
        return replace(
            each, words=tuple(dict.fromkeys((*each.words, *more))), columns=tuple(column(each, c) for c in each.columns)
        )

    return replace(contract, tables=tuple(map(table, contract.tables)))
