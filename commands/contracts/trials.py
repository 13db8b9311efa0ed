"""Trying what an edit changed on the source itself, before it is saved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace as changed

from msgspec.structs import replace
from sqlglot import exp

from commands.brain import languages
from commands.call import Call
from commands.sources.executor import Executor
from domain.chat.cells import shown_rows
from domain.chat.describe import Describer
from domain.company import Calendar
from domain.errors import Refused
from domain.grants.restrict import fixed_filters
from domain.grants.sight import Sight
from domain.sources.compiler.statement import compile_plan
from domain.sources.contract import Check, Condition, Contract, Join, Measure, Table
from domain.sources.defaults import completed
from domain.sources.editing.changes import Change, parts
from domain.sources.editing.soundness import counting
from domain.sources.events import SourceRef
from domain.sources.plan import Aggregate, Field, Has, Named, Plan
from domain.sources.result import Result

_MOST_CURRENCIES = 10


@dataclass(frozen=True)
class Trials:
    call: Call
    source: SourceRef
    contract: Contract

    def outcome(self, change: Change) -> str | None:
        """What the changed part gave, in words. Raises if the source refuses it, or its data contradicts it."""
        touched = {each.field for each in change.differences}
        part = parts(self.contract).get((change.part, change.name))
        match part:
            case Measure():
                return self._figure(part)
            case Condition() | Check():
                return self._share(part.table, *self._run(counting(part, self.contract)).rows[0])
            case Table(key=key) if key and "key" in touched:
                self._require_unique(part, key)
            case Join() if touched - {"words"}:
                return self._joined(part)
        if change.part == "filter" and part:
            sql = self._sql(Plan((Aggregate("count", Field(change.name)),)))
            return self._share(change.name, *(self._run(sql, fixed=each).rows[0][0] for each in (True, False)))
        return None

    def _figure(self, measure: Measure) -> str:
        """The figure as the chat would give it: with its default conditions, and each currency apart."""
        plan, voice = completed(Plan((Named(measure.name),)), self.contract), self.call.voice
        result = replace(self._run(self._sql(plan)), styles=Describer(self.contract, voice, languages()).styles(plan))
        figures = [" ".join(row) for row in shown_rows(result, voice)] + ["…"] * (result.total_rows > len(result.rows))
        return voice.say("Over all the data: {figure}", figure=" · ".join(figures) or "—")

    def _joined(self, join: Join) -> str:
        self._require_unique(self.contract.table(join.parent), join.parent_columns)
        if join.one_to_one:
            self._require_unique(self.contract.table(join.child), join.child_columns)
        rows = Aggregate("count", Field(join.child))
        linked = replace(rows, filters=(Has(Field(join.parent, via=(join.name,))),))
        return self._share(join.child, *self._run(self._sql(Plan((linked, rows))), fixed=False).rows[0])

    def _require_unique(self, table: Table, names: Sequence[str]) -> None:
        """A repeated key would merge rows, and a join to repeated values would multiply figures."""
        columns = [exp.column(name, quoted=True) for name in names]
        rows = exp.select("1 AS repeated").from_(exp.table_(table.relation, table.schema or None, quoted=True))
        repeats = (
            rows.where(*(each.is_(exp.null()).not_() for each in columns)).group_by(*columns).having("COUNT(*) > 1")
        )
        if self._run(repeats.limit(1).sql(self.contract.dialect), fixed=False).rows:
            raise Refused(
                "Several rows of {table} have the same {columns}.", table=table.name, columns=", ".join(names)
            )

    def _share(self, table: str, passing: object, total: object) -> str:
        voice = self.call.voice
        count, whole = (voice.number(int(str(each))) for each in (passing, total))
        return voice.say("It holds for {count} of the {total} rows of {table}.", count=count, total=whole, table=table)

    def _sql(self, plan: Plan) -> str:
        return compile_plan(plan, self.contract, Calendar())

    def _run(self, sql: str, *, fixed: bool = True) -> Result:
        sight = Sight(self.contract, fixed=fixed_filters(self.contract, self.contract) if fixed else {})
        executor = changed(Executor.of(self.call, self.source), contract=self.contract, sight=sight)
        return executor.run(sql, limit=_MOST_CURRENCIES)
