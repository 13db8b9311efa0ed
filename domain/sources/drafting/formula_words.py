"""Formulas as people write them: "the sum of price x quantity", "revenue divided by the number of orders"."""

from __future__ import annotations

import re

from sqlglot import exp

from domain.errors import Invalid, Refused
from domain.language import Languages, phrase
from domain.sources import formulas
from domain.sources.contract import Contract, Table, Use
from domain.sources.routes import routes

_OPERATORS = (
    (r"\s(?:x|×|times|multiplied by|moltiplicato per)\s", " * "),
    (r"\s(?:divided by|diviso per|diviso|÷)\s", " / "),
    (r"\s(?:minus|less|meno|−)\s", " - "),
    (r"\s(?:plus|più)\s", " + "),
)
_AGGREGATES = {
    r"(?:the |la )?(?:sum|total|somma) (?:of|di|d\w+) ": "SUM",
    r"(?:the |la )?(?:average|mean|media) (?:of|di|d\w+) ": "AVG",
    r"(?:the |il )?(?:number|count|numero) (?:of|di|d\w+) (?:distinct |different )?": "COUNT",
}
_NAME = re.compile(r"""'[^']*'|(?:"[^"]+"|[^\W\d]\w*)(?:(?:\.| +)(?:"[^"]+"|[^\W\d]\w*))*(?![\w.]*\s*\()""")


class FormulaReader:
    def __init__(self, contract: Contract, languages: Languages, hints: str = "") -> None:
        """`hints` is text around the formula, whose mention of a table settles which one a column is from."""
        self._contract = contract
        self._languages = languages
        self.used: list[str] = []  # the measures that formulas were made of
        self._hinted = [
            table.name for table in contract.tables if re.search(rf"\b{re.escape(table.relation)}\b", hints, re.I)
        ]

    def measure(self, text: str) -> str | None:
        """The formula as SQL, or None if the whole text is not one."""
        for pattern, operator in _OPERATORS:
            text = re.sub(pattern, operator, text.strip(" ."), flags=re.I)
        for attempt in (self._as_sql, self._as_words):
            try:
                tree = attempt(text)
                loose = [each for each in tree.find_all(exp.Column) if not each.find_ancestor(exp.AggFunc)]
                if (aggregates := formulas.aggregates_in(tree)) and not loose:
                    for aggregate in aggregates:
                        formulas.grain_of(aggregate, self._contract)
                    return tree.sql("postgres")
            except (Invalid, Refused):
                continue
        return None

    def condition(self, text: str) -> exp.Expr | None:
        """A condition written in SQL, with its columns resolved."""
        try:
            tree = formulas.parse(text.strip(" ."))
            return self._resolved(tree) if isinstance(tree, exp.Predicate | exp.Connector | exp.Not) else None
        except (Invalid, Refused):
            return None

    def _as_sql(self, text: str) -> exp.Expr:
        tree = formulas.parse(text)
        for star in list(tree.find_all(exp.Star)):
            star.replace(self._any_row(self._contract.table(next(iter(self._hinted), ""))))
        return self._resolved(tree)

    def _as_words(self, text: str) -> exp.Expr:
        """Each aggregate's words reach as far as the next aggregate or measure."""
        opening = "|".join(_AGGREGATES)
        parts = re.split(rf"\s([-+*/])\s(?={opening})", text, flags=re.I)
        if len(parts) == 1 and not re.match(opening, text, re.I):
            parts = re.split(r"\s([-+*/])\s", text)
        pieces = [part if index % 2 else self._operand(part.strip()) for index, part in enumerate(parts)]
        return formulas.parse(" ".join(pieces))

    def _operand(self, text: str) -> str:
        for pattern, function in _AGGREGATES.items():
            if found := re.match(pattern, text, re.I):
                return self._aggregate(function, text[found.end() :])
        if re.fullmatch(r"[\d.]+", text):
            return text
        for measure in self._contract.measures:
            if any(self._same(text, name) for name in measure.words):
                self.used.append(measure.name)
                return (
                    f"({measure.formula})"
                    if isinstance(formulas.parse(measure.formula), exp.Binary)
                    else measure.formula
                )
        return self._aggregate("SUM", text)

    def _aggregate(self, function: str, text: str) -> str:
        tables = [table for table in self._contract.tables if self._same(text, table.title) or text == table.relation]
        if function == "COUNT" and tables:
            return f"COUNT({self._any_row(tables[0]).sql('postgres')})"
        quoted = _NAME.sub(lambda name: name[0] if re.search("""[.'"]""", name[0]) else f'"{name[0]}"', text)
        return (
            f"{function}({'DISTINCT ' * (function == 'COUNT')}{self._resolved(formulas.parse(quoted)).sql('postgres')})"
        )

    def _any_row(self, table: Table) -> exp.Column:
        certain = [
            *table.key,
            *(each.name for each in table.columns if not each.has_nulls and each.use is not Use.SECRET),
        ]
        return exp.column(next(iter(certain), table.columns[0].name), table.name)

    def _resolved(self, tree: exp.Expr) -> exp.Expr:
        """Give each column its table: the one named, or the one that most of the other columns could share."""
        holder = exp.paren(tree, copy=False)
        options = [(column, self._columns_called(column)) for column in holder.find_all(exp.Column)]
        sure = [found[0][0] for _, found in options if len(found) == 1]
        for column, found in options:
            fits = {
                table: (table in sure, table in self._hinted, sum(table in dict(each) for _, each in options))
                for table, _ in found
            }
            best = [(table, name) for table, name in found if fits[table] == max(fits.values())]
            if len(best) != 1 and sure:
                best = [each for each in found if routes(self._contract).reaches_one(sure[0], each[0])]
            if len(best) != 1:
                raise Refused("There is no column {name} that you can read.", name=column.sql())
            column.replace(exp.column(best[0][1], best[0][0]))
        resolved: exp.Expr = holder.this.pop()
        return resolved

    def _columns_called(self, column: exp.Column) -> list[tuple[str, str]]:
        tables = [
            table
            for table in self._contract.tables
            if (not column.table and not table.view)
            or column.table.lower() == table.relation.lower()
            or self._same(column.table, table.title)
        ]
        return [
            (table.name, each.name)
            for table in tables
            for each in table.columns
            if column.name.lower() == each.name.lower()
            or any(self._same(column.name, name) for name in (each.title, f"{table.title} {each.title}"))
        ]

    def _same(self, said: str, name: str) -> bool:
        first, second = (
            [word for word in phrase(text.replace("_", " ")) if word not in ("the", "all")] for text in (said, name)
        )
        stems = self._languages.stems
        return len(first) == len(second) > 0 and all(stems(a) & stems(b) for a, b in zip(first, second, strict=True))
