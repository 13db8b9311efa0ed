"""The measures and conditions that a schema implies before its owner has defined any."""

from __future__ import annotations

from decimal import Decimal

from msgspec.structs import replace
from sqlglot import exp

from domain.language import Languages
from domain.sources import formulas
from domain.sources.contract import Column, Condition, Contract, Kind, Measure, Table, Use
from domain.sources.formulas import written
from domain.sources.routes import routes

REVENUE = "revenue"


def with_flags(contract: Contract, languages: Languages) -> Contract:
    """Each yes-or-no column is a word for the rows where it holds."""
    conditions = [
        Condition(f"{table.name}.{column.name}", table.name, _holds(table, column), (name,))
        for table in contract.tables
        for column in table.columns
        if column.use is Use.FLAG and not table.view
        if (name := " ".join(word for word in column.title.split() if not languages.says([word], "flag")))
    ]
    return replace(contract, conditions=(*contract.conditions, *conditions))


def _holds(table: Table, column: Column) -> str:
    return f"{written(table.name, column.name)} = {'TRUE' if column.kind is Kind.BOOLEAN else 1}"


def revenue(contract: Contract, languages: Languages, *, net: bool = True) -> Measure | None:
    """Quantity times price on the lines of a sale, or else a sale's total, if exactly one table looks like that."""

    def one(table: Table, what: str) -> Column | None:
        found = [each for each in table.columns if each.kind.is_number and languages.says(each.title.split(), what)]
        return found[0] if len(found) == 1 else None

    def sold(table: Table) -> bool:
        parents = [contract.table(hop.target) for hop in routes(contract).hops.get(table.name, ()) if hop.up]
        return any(languages.says(each.title.split(), "sale") for each in (table, *parents))

    lines = [
        (table, quantity, price)
        for table in contract.tables
        if not table.view and not table.label and sold(table)
        if (quantity := one(table, "quantity")) and (price := one(table, "price"))
    ]
    if len(lines) != 1:
        sales = [table for table in contract.tables if not table.view and languages.says(table.title.split(), "sale")]
        totals = [written(table.name, total.name) for table in sales if (total := one(table, "money"))]
        return Measure(REVENUE, f"SUM({totals[0]})", (REVENUE,)) if len(totals) == 1 and not lines else None
    table, quantity, price = lines[0]
    product = f"{written(table.name, quantity.name)} * {written(table.name, price.name)}"
    if net and (discount := one(table, "discount")):
        if not (taken := _discounted(table, discount, languages)):
            return None
        product += taken
    return Measure(REVENUE, f"SUM({product})", (REVENUE,))


def _discounted(table: Table, discount: Column, languages: Languages) -> str | None:
    """How a discount is taken off, if its name or its values make that plain."""
    name, words = written(table.name, discount.name), discount.title.split()
    highest = Decimal(discount.highest or 0)
    if languages.says(words, "money"):
        return f" - COALESCE({name}, 0)"
    if highest <= 1:
        return f" * (1 - COALESCE({name}, 0))"
    return f" * (1 - COALESCE({name}, 0) / 100.0)" if {"percent", "percentage", "percentuale"} & {*words} else None


def with_discount_measures(contract: Contract, languages: Languages) -> Contract:
    """If the first measure takes a discount off, there is also one before it and one for the discount itself."""
    for measure in contract.measures[:1]:
        tree = formulas.parse(measure.formula)
        factors = [
            each
            for each in tree.find_all(exp.Paren)
            if isinstance(each.parent, exp.Mul) and isinstance(each.this, exp.Sub)
        ]
        titles = [
            contract.table(field.table).column(field.column or "").title
            for each in factors
            for field in formulas.fields_in(each)
        ]
        if (
            isinstance(tree, exp.Sum)
            and len(factors) == len(titles) == 1
            and languages.says(titles[0].split(), "discount")
        ):
            taken = factors[0].this.expression.copy()
            before = factors[0].replace(exp.paren(taken))
            given = tree.sql("postgres")
            before.parent.replace(
                before.parent.this if before.parent.expression is before else before.parent.expression
            )
            made = [
                replace(measure, name=words[0], words=words, formula=formula, definition="")
                for words, formula in (
                    (languages.listed("gross"), tree.sql("postgres")),
                    (languages.listed("given"), given),
                )
                if not any(words[0] in each.words for each in contract.measures)
            ]
            names = tuple(each.name for each in made)
            conditions = [
                replace(each, default_for=each.default_for + names * (measure.name in each.default_for))
                for each in contract.conditions
            ]
            return replace(contract, measures=(*contract.measures, *made), conditions=tuple(conditions))
    return contract
