"""Formulas as people write them: "price x quantity", "revenue divided by the number of orders"."""

from __future__ import annotations

import re
from contextlib import suppress

from sqlglot import exp

from domain.errors import Invalid, Refused
from domain.sources import formulas
from domain.sources.contract import Contract, Use
from domain.sources.drafting.columns import ColumnResolver
from domain.sources.drafting.condition_sql import condition_sql
from domain.sources.drafting.probe import Probe
from domain.sources.plan import Aggregate, Field, Named

_SIGNS = {"times": "*", "over": "/", "minus": "-", "plus": "+", "out_of": "* 100.0 /"}
_FUNCTIONS = {"sum": exp.Sum, "mean": exp.Avg}
_PIECES = re.compile(r"(\s[-+]\s|[*/()])")
_NO_FORMULA = "This is not a formula that can be read: {sql}"


class FormulaReader:
    def __init__(self, contract: Contract, probe: Probe, hints: str = "") -> None:
        """`hints` is text around the formula."""
        self._contract = contract
        self._probe = probe
        self._columns = ColumnResolver(contract, probe.languages, hints)

    def measure(self, text: str) -> str | None:
        """The formula as SQL, or None if the whole text is not one."""
        for name, sign in _SIGNS.items():
            for found in list(self._probe.languages.matches(name, text)):
                text = text.replace(found[0], f" {sign} ")
        for attempt in (self._as_sql, self._as_words):
            with suppress(Invalid, Refused):
                tree = attempt(text.strip(" ."))
                if _is_aggregated(tree) and all(
                    formulas.grain_of(each, self._contract) for each in formulas.aggregates_in(tree)
                ):
                    return tree.sql("postgres")
        return None

    def condition(self, text: str) -> exp.Expr | None:
        """A condition written in SQL, with its columns resolved."""
        with suppress(Invalid, Refused):
            tree = formulas.parse(text.strip(" ."))
            return self._columns.resolved(tree) if isinstance(tree, exp.Predicate | exp.Connector | exp.Not) else None
        return None

    def _as_sql(self, text: str) -> exp.Expr:
        tree = formulas.parse(text)
        for star in list(tree.find_all(exp.Star)):
            star.replace(self._columns.any_row())
        return self._columns.resolved(tree)

    def _as_words(self, text: str) -> exp.Expr:
        """ "The sum of" reaches as far as the next such opening, or else to the end."""
        openings = sorted(
            (found.start(), name, found)
            for name in (*_FUNCTIONS, "number")
            for found in self._probe.languages.matches(name, text)
        )
        tail = next(
            ((start, re.search(r"([-+*/])\s*$", text[:start])) for start, *_ in reversed(openings) if start), None
        )
        if tail and tail[1] and not text[: tail[0]].count("(") - text[: tail[0]].count(")"):
            left, right = self._as_words(text[: tail[1].start()].strip()), self._as_words(text[tail[0] :])
            return formulas.parse(f"{_bracketed(left, tail[1][1])} {tail[1][1]} {_bracketed(right, '/')}")
        if openings and not openings[0][0] and openings[0][1] in _FUNCTIONS:
            inner = self._arithmetic(text[openings[0][2].end() :])
            return inner if inner.find(exp.AggFunc) else _FUNCTIONS[openings[0][1]](this=inner)
        return self._summed(self._arithmetic(text))

    def _arithmetic(self, text: str) -> exp.Expr:
        pieces = [each.strip() for each in _PIECES.split(text) if each.strip()]
        spelt = [
            each if each in "+-*/()" or re.fullmatch(r"[\d.]+", each) else self._operand(each, alone=len(pieces) == 1)
            for each in pieces
        ]
        return self._columns.resolved(formulas.parse(" ".join(spelt)))

    def _operand(self, words: str, *, alone: bool) -> str:
        """A measure, a column, or else whatever figure the question reader makes of the words."""
        if "," in words or len(words.split()) > 12:
            raise Invalid(_NO_FORMULA, sql=words)
        column = self._columns.named(words)
        plan = None if column and re.search("[._]", words) else self._probe.plan(words, self._contract)
        figure = plan.figures[0] if plan and len(plan.figures) == 1 and not plan.by else None
        if plan and isinstance(figure, Named) and not plan.filters:
            return _bracketed(formulas.parse(self._contract.measure(figure.measure).formula), "/")
        if column:
            return column.sql("postgres")
        rows = plan.by[0] if plan and not plan.figures and len(plan.by) == 1 and not plan.by[0].column else None
        figure = Aggregate("count", rows) if rows and not alone else figure  # "late orders out of all orders"
        if not plan or not isinstance(figure, Aggregate) or figure.field.since:
            raise Invalid(_NO_FORMULA, sql=words)
        field = figure.field
        value = (
            formulas.written(field.table, field.column)
            if field.column
            else self._columns.any_row(field.table).sql("postgres")
        )
        if plan.filters and not (kept := condition_sql(plan.filters, field.table, self._contract)):
            raise Invalid(_NO_FORMULA, sql=words)
        value = f"CASE WHEN {kept} THEN {value} END" if plan.filters else value
        return f"{figure.function}({'DISTINCT ' * (figure.function == 'count' and bool(field.column))}{value})"

    def _summed(self, tree: exp.Expr) -> exp.Expr:
        """Arithmetic on a row's columns is done row by row and then added up. Only totals are divided by totals."""
        if _is_aggregated(tree) or not tree.find(exp.Column):
            return tree
        if isinstance(tree, exp.Paren):
            return exp.paren(self._summed(tree.this))
        divides = isinstance(tree, exp.Div) and tree.expression.find(exp.Column)
        if divides or (isinstance(tree, exp.Add | exp.Sub) and (tree.find(exp.AggFunc) or not self._one_grain(tree))):
            return type(tree)(
                **tree.args | {"this": self._summed(tree.this), "expression": self._summed(tree.expression)}
            )
        # A total times a column, such as revenue times a rate, is that product on each row.
        rows = tree.transform(
            lambda node: (
                exp.paren(node.this)
                if isinstance(node, exp.Sum) and isinstance(node.this, exp.Binary)
                else node.this
                if isinstance(node, exp.Sum)
                else node
            )
        )
        if rows.find(exp.AggFunc) or not any(self._use(each) is Use.AMOUNT for each in formulas.fields_in(rows)):
            raise Invalid(_NO_FORMULA, sql=tree.sql())
        return exp.Sum(this=rows)

    def _one_grain(self, tree: exp.Expr) -> bool:
        """Columns of a header and of its lines are not added row by row: the header's would be repeated."""
        return len({each.table for each in formulas.fields_in(tree) if self._use(each) is Use.AMOUNT}) <= 1

    def _use(self, field: Field) -> Use:
        return self._contract.table(field.table).column(field.column or "").use


def _is_aggregated(tree: exp.Expr) -> bool:
    return bool(tree.find(exp.AggFunc)) and all(each.find_ancestor(exp.AggFunc) for each in tree.find_all(exp.Column))


def _bracketed(tree: exp.Expr, sign: str) -> str:
    loose = isinstance(tree, exp.Add | exp.Sub) or (sign == "/" and isinstance(tree, exp.Binary))
    return f"({tree.sql('postgres')})" if loose else tree.sql("postgres")
