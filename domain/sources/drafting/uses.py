"""What each column is for, and each table's label and date."""

from __future__ import annotations

from decimal import Decimal

from msgspec.structs import replace

from domain.language import Languages
from domain.sources.contract import Column, Contract, Join, Kind, Table, Use
from domain.sources.drafting.profile import SAMPLED_ROWS


def with_uses(contract: Contract, languages: Languages) -> Contract:
    tables = [_table(table, contract, languages) for table in contract.tables]
    contract = replace(contract, tables=tuple(tables))
    return replace(
        contract, joins=tuple(replace(join, words=_role(join, contract, languages)) for join in contract.joins)
    )


def _table(table: Table, contract: Contract, languages: Languages) -> Table:
    pointers = {name for join in contract.joins if join.child == table.name for name in join.child_columns}
    party = languages.says(table.title.split()[-1:], "party")
    columns = [
        replace(each, use=_use(each, each.name in table.key, each.name in pointers, languages), preferred=party)
        for each in table.columns
    ]
    table = replace(table, columns=tuple(columns))
    table = replace(table, label=_label(table, pointers, languages))
    return replace(table, date=_date(table, languages))


def _use(column: Column, in_key: bool, points: bool, languages: Languages) -> Use:
    words = column.title.split()
    if column.use is Use.SECRET or column.kind is Kind.OTHER:
        return column.use
    if column.kind.is_time:
        return Use.DATE
    if column.kind is Kind.TEXT:
        return Use.KEY if points else Use.DETAIL if languages.says(words, "detail") else column.use
    if column.kind is Kind.BOOLEAN:
        return Use.FLAG
    low, high = Decimal(column.lowest or 0), Decimal(column.highest or 0)
    if languages.says(words, "year") and column.kind is Kind.INTEGER and low >= 1800 and high <= 2200:
        return Use.YEAR
    counts = languages.says(words, "quantity") or (
        words[-1] == "number"
        and len(words) > 1
        and column.distinct > 2
        and not in_key
        and low < 100
        and not languages.says(words[:-1], "detail")
    )
    if in_key or points or (column.kind is Kind.INTEGER and languages.says(words[-1:], "key") and not counts):
        return Use.KEY
    if column.kind is Kind.INTEGER and low >= 0 and high <= 1 and column.distinct and not counts:
        return Use.FLAG
    return Use.LEVEL if languages.says(words, "level") and not languages.says(words, "money") else Use.AMOUNT


def _label(table: Table, pointers: set[str], languages: Languages) -> tuple[str, ...]:
    """The columns that a person knows a row by: its own name, a person's two names, or another name that is unique."""
    texts = [
        each
        for each in table.columns
        if each.kind is Kind.TEXT and each.use is not Use.SECRET and each.name not in pointers
    ]
    own = {stem for word in table.title.split() for stem in languages.stems(word)}

    def others(column: Column) -> list[str]:
        return [word for word in column.title.split() if not languages.stems(word) & own]

    def unique(column: Column) -> bool:
        return column.distinct >= 0.8 * min(table.rows, SAMPLED_ROWS)

    def first(what: str) -> Column | None:
        return next((each for each in texts if languages.says(each.title.split(), what)), None)

    names = [
        each
        for each in texts
        if languages.says(each.title.split()[-1:], "label")
        or languages.says(each.title.split(), "label")
        and len(each.title.split()) <= 2
        and languages.says(each.title.split()[:1], "label")
    ]
    given, family = first("given_name"), first("family_name")
    described = [each for each in names if each.use is Use.DETAIL or "description" in each.title]
    plain = [each for each in texts if not others(each) and each.use is Use.NAME]
    plain += [each for each in names if len(others(each)) == 1 and each not in described and each is not given]
    person = (given.name, family.name) if given and family else ()
    company = [
        each
        for each in names
        if each not in (given, family)
        and each not in described
        and unique(each)
        and (
            not person or each.title.endswith("name") and table.columns.index(each) < table.columns.index(given or each)
        )
    ]
    if person and not company:
        return person
    small = [each for each in described if unique(each) and len(table.columns) <= 4]
    return next(((each.name,) for each in (*plain, *company, *small)), ())


def _date(table: Table, languages: Languages) -> str | None:
    """When a row happened. A row with a name is no event, so its date counts only if it says when it was created."""
    dates = [each for each in table.columns if each.use in (Use.DATE, Use.YEAR)]
    dates = [each for each in dates if not languages.says(each.title.split(), "changed")]
    created = [
        each
        for each in dates
        if each.use is Use.YEAR
        or languages.says(each.title.split(), "created")
        or languages.says([each.title], "date")
        and len(each.title.split()) == 1
    ]
    own = {stem for word in table.title.split() for stem in languages.stems(word)}
    named = [each for each in dates if any(languages.stems(word) & own for word in each.title.split())]
    ranked = [*named, *created] if table.label else sorted([*named, *dates], key=lambda each: each.has_nulls)
    return ranked[0].name if ranked else None


def _role(join: Join, contract: Contract, languages: Languages) -> tuple[str, ...]:
    """What the child calls its parent, when that is not just the parent's name: `support_rep_id` gives "support rep"."""
    words = contract.table(join.child).column(join.child_columns[0]).title.split()
    said = [word for word in words if not languages.says([word], "key") and not languages.says([word], "label")]
    parent = contract.table(join.parent)
    usual = {
        stem
        for word in f"{parent.title} {parent.column(join.parent_columns[0]).title}".split()
        for stem in languages.stems(word)
    }
    plain = all(languages.stems(word) & usual for word in said)
    return () if plain or len(join.child_columns) > 1 else (" ".join(said),)
