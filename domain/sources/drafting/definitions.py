"""Turning an owner's plain-language definitions into measures, conditions and words.

Each clause is tried against an ordered tuple of rules. The sentence shapes that they know are in the language packs.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from msgspec.structs import replace
from sqlglot import exp

from domain.language import phrase
from domain.sources import formulas
from domain.sources.contract import EVERY_FIGURE, Column, Condition, Contract, Measure, Synonym, Table, Unclear
from domain.sources.drafting import defaults
from domain.sources.drafting.conditions import condition_sql, negation
from domain.sources.drafting.formula_words import FormulaReader
from domain.sources.drafting.probe import Probe
from domain.sources.plan import Aggregate, Field, Meets, Named, Plan
from domain.sources.reading.items import Amount, Attribute, Entity, Test, Value


class _NotUnderstood(Exception):
    """The clause defines these words, but not in a way that can be executed."""


@dataclass(frozen=True)
class Clause:
    text: str
    contract: Contract
    probe: Probe

    def shaped(self, shape: str, text: str | None = None) -> Iterator[re.Match[str]]:
        return self.probe.languages.matches(shape, self.text if text is None else text)

    @property
    def computes(self) -> bool:
        """Whether it gives a formula, and does not only list figures in brackets."""
        return any(self.shaped("computed", re.sub(r" \([^()]*\)", "", self.text)))

    def plan(self, text: str) -> Plan | None:
        return self.probe.plan(text, self.contract)

    def names(self, found: re.Match[str]) -> tuple[str, ...]:
        """The words that a clause defines, with those in brackets after them."""
        listed = re.split(r",|/| or | o ", f"{found['name']},{found.groupdict().get('also') or ''}")
        bare = (next(self.shaped("article", each.strip(" '\"“”")))["rest"].lower() for each in listed)
        names = tuple(dict.fromkeys(each for each in bare if each and len(each.split()) <= 5))
        return () if any(self.shaped("no_name", found["name"])) else names


def with_definitions(contract: Contract, definitions: Sequence[str], probe: Probe) -> Contract:
    """What is said of several measures at once waits until all of them are defined."""
    texts = [each for line in definitions for each in _clauses(line, probe)]
    later = [text for text in texts if _restricts_others(Clause(text, contract, probe))]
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
    # In "an order has shipped when ..., and is late when ...", the second clause borrows the first one's subject.
    return [
        f"{' '.join(earlier.split()[:2])} {text}" if text.startswith("is ") else text
        for earlier, text in pairwise(["", *texts])
    ]


def _restricts_others(clause: Clause) -> bool:
    return (
        not clause.computes
        and any(any(clause.shaped(each)) for each in ("negative", "only"))
        and not any(clause.shaped("conditional"))
    )


def _understood(clause: Clause) -> Contract:
    """The first rule that fits decides. Any clause may also say in passing which of two namesakes is meant."""
    try:
        contract = next(filter(None, (each(clause) for each in _RULES)), clause.contract)
        return _preference(Clause(clause.text, contract, clause.probe))
    except _NotUnderstood as failure:
        contract = _without(clause.contract, failure.args)
        return replace(contract, unclear=(*contract.unclear, Unclear(failure.args, clause.text)))


def _without(contract: Contract, words: Sequence[str]) -> Contract:
    """A word has one meaning, so a new definition replaces whatever the words meant before."""
    return replace(
        contract,
        measures=tuple(each for each in contract.measures if each.name not in words),
        conditions=tuple(each for each in contract.conditions if each.name not in words),
        synonyms=tuple(each for each in contract.synonyms if each.phrase not in words),
        unclear=tuple(each for each in contract.unclear if not set(each.words) & set(words)),
    )


def _measure(clause: Clause) -> Contract | None:
    """ "Revenue is the sum of price x quantity, excluding cancelled orders"."""
    for found in clause.shaped("meaning"):
        reader = FormulaReader(clause.contract, clause.probe, clause.text)
        words, body = clause.names(found), found["body"]
        formula, rest = next(
            ((sql, rest) for part, rest in _stretches(clause, body) if (sql := reader.measure(part))), (None, "")
        )
        if words and formula:
            return _with_measure(clause, Measure(words[0], formula, words, definition=clause.text), rest)
        if defaults.REVENUE in words and (usual := _usual_revenue(clause, body)):
            return _with_measure(clause, replace(usual, name=words[0], words=words, definition=clause.text), body)
    return None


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
            yield body[start:end], f"{body[:start]}, {body[end:]}"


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
    contract = _without(clause.contract, measure.words)
    measures = list(contract.measures)
    measures.insert(len(measures) if place is None else place, measure)
    contract = replace(contract, measures=tuple(measures))
    if not clause.probe.runs(Plan((Named(measure.name),)), contract):
        raise _NotUnderstood(*measure.words)
    grain = formulas.grains(Named(measure.name), contract)[0]
    contract = (
        _restricted(Clause(rest, contract, clause.probe), (measure.name,), grain, measure.words, clause.text)
        or contract
    )
    dates = [
        each.field
        for found in clause.shaped("dated", rest)
        for each in clause.probe.meanings(found["date"], contract)
        if isinstance(each, Attribute) and each.kind == "date"
    ]
    dated = replace(measure, date=formulas.written(dates[0].table, dates[0].column or "")) if dates else measure
    return replace(contract, measures=tuple(dated if each == measure else each for each in contract.measures))


def _by_the_line(clause: Clause, measure: Measure) -> Measure:
    """A sum of documents' totals cannot be split by product. The sum of their lines can, so it is used if it is equal."""
    lines = defaults.revenue(clause.contract, clause.probe.languages)
    if not lines or not isinstance(formulas.parse(measure.formula).this, exp.Column):
        return measure
    both = replace(clause.contract, measures=(replace(measure, name="stated"), replace(lines, name="lines")))
    return (
        replace(measure, formula=lines.formula)
        if clause.probe.agree(Named("stated"), Named("lines"), both)
        else measure
    )


def _restricted(
    clause: Clause, measures: tuple[str, ...], grain: str, words: Sequence[str], definition: str
) -> Contract | None:
    """Add what the clause leaves out, or keeps only, as conditions that hold by default for the measures."""
    added = []
    for shape in ("leaving_out", "keeping"):
        for found in clause.shaped(shape):
            rows = next(filter(None, found.groups()))
            if restriction := _restriction(clause, rows, grain):
                table, sql = restriction
                name = f"{'without' if shape == 'leaving_out' else 'only'} {next(clause.shaped('article', rows))['rest'].lower()}"
                sql = negation(sql) if shape == "leaving_out" else sql
                added.append(Condition(name, table, sql, definition=definition, default_for=measures))
            elif _restricts(clause, rows, loosely=shape == "leaving_out") and not _by_its_statuses(
                clause, measures, definition
            ):
                raise _NotUnderstood(*words)
    return _with_defaults(clause.contract, added) or _by_its_statuses(clause, measures, definition)


def _restriction(clause: Clause, rows: str, grain: str) -> tuple[str, str] | None:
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


def _restriction_alone(clause: Clause) -> Contract | None:
    """ "Cancelled orders never count", "revenue excludes returns"."""
    if any(clause.shaped("conditional")) or clause.computes:
        return None
    meanings = clause.probe.meanings(clause.text, clause.contract)
    named = [each.figure.measure for each in meanings if isinstance(each, Amount) and isinstance(each.figure, Named)]
    measures = () if any(clause.shaped("everywhere")) else tuple(dict.fromkeys(named))
    words = [word for name in measures for word in clause.contract.measure(name).words]
    grain = formulas.grains(Named(measures[0]), clause.contract)[0] if measures else ""
    if any(clause.shaped("leaving_out")) or any(clause.shaped("only")):
        return _restricted(clause, measures or (EVERY_FIGURE,), grain, words, clause.text)
    return _by_its_statuses(clause, measures or (EVERY_FIGURE,), clause.text)


def _by_its_statuses(clause: Clause, measures: tuple[str, ...], definition: str) -> Contract | None:
    """However it is worded, a status that is named beside a "no" is left out. To miss that would spoil every figure."""
    contract, added = clause.contract, []
    for part in clause.shaped("statement", re.sub(r"\([^()]*\)", "", clause.text)):
        negations = len(list(clause.shaped("negative", part[0])))
        values = [
            each.filter
            for each in clause.probe.meanings(part[0], contract)
            if isinstance(each, Value) and not each.choices
        ]
        statuses = [
            each for each in values if not contract.table(each.field.table).label and each.field == values[0].field
        ]
        if statuses and negations == 1:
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


def _condition(clause: Clause) -> Contract | None:
    """ "An order is late when it ships after its due date", "an active product is one that is not discontinued"."""
    for found in clause.shaped("conditional"):
        for name, rows in _adjectives(clause, found):
            described = next(clause.shaped("first_statement", found["body"]))[0]
            body = f"{rows.title} with {described}"
            restriction = _restriction(clause, body, "") or _restriction(clause, described, rows.name)
            contract = _without(clause.contract, name)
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
            raise _NotUnderstood(*name)
    return None


def _adjectives(clause: Clause, found: re.Match[str]) -> Iterator[tuple[tuple[str, ...], Table]]:
    """The words that a condition defines, without the name of the table that they describe, and that table."""
    names = clause.names(found)
    nouns = [found.groupdict().get("rows") or "", *(names[0].split() if names else ())[::-1]]
    for noun in filter(None, nouns):
        for meaning in clause.probe.meanings(noun, clause.contract):
            if isinstance(meaning, Entity):
                root = clause.probe.languages.root
                bare = (
                    " ".join(word for word in name.split() if root(word) not in map(root, noun.split()))
                    for name in names
                )
                if words := tuple(filter(None, bare)):
                    yield words, clause.contract.table(meaning.field.table)
                return


def _period_rule(clause: Clause) -> Contract | None:
    """ "Periods are on the order date"."""
    dates = [
        each.field
        for each in clause.probe.meanings(clause.text, clause.contract)
        if isinstance(each, Attribute) and each.kind == "date" and not each.partly
    ]
    if not dates or not any(clause.shaped("periods")) or any(clause.shaped("computed")):
        return None
    first = {each.table: each.column for each in reversed(dates)}
    return replace(
        clause.contract,
        tables=tuple(replace(each, date=first.get(each.name, each.date)) for each in clause.contract.tables),
    )


def _other_word(clause: Clause) -> Contract | None:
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
            contract = _without(clause.contract, words)
            return replace(contract, synonyms=(*contract.synonyms, *(Synonym(word, body) for word in words)))
        grammar = any(phrase(word) in each.cues for word in words for each in clause.probe.languages.by_code.values())
        if (
            words
            and not grammar
            and not _names_a_table(clause, words[0])
            and (any(clause.shaped("computed", found["body"])) or defaults.REVENUE in words)
        ):
            raise _NotUnderstood(*words)
    return None


def _names_a_table(clause: Clause, words: str) -> bool:
    root = clause.probe.languages.root
    return any([*map(root, words.split())] == [*map(root, each.title.split())] for each in clause.contract.tables)


def _preference(clause: Clause) -> Contract:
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
        listed = tuple(
            next(clause.shaped("article", each.strip()))["rest"].lower() for each in found["inside"].split(",")
        )
        if noun and all(
            len(each.split()) <= 2
            and each.replace(" ", "").isalpha()
            and not any(
                isinstance(meaning, Entity | Value) and meaning != noun
                for meaning in clause.probe.meanings(each, contract)
            )
            for each in listed
        ):
            contract = _with_words(contract, Field(noun.field.table), listed)
        else:
            contract = _other_word(Clause(found["inside"], contract, clause.probe)) or contract
    for each in clause.probe.meanings(clause.text, contract) if any(clause.shaped("goes_by")) else ():
        contract = (
            _by_its_last_word(contract, each.field)
            if isinstance(each, Attribute) and each.kind == "text" and not each.partly
            else contract
        )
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


_RULES: tuple[Callable[[Clause], Contract | None], ...] = (
    _period_rule,
    _measure,
    _restriction_alone,
    _condition,
    _other_word,
)
