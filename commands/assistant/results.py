"""Running a plan, and putting its rows into words."""

from __future__ import annotations

from msgspec.structs import replace

from commands.assistant.requests import RunQuery
from commands.assistant.turn import Turn
from domain.chat import compose
from domain.chat.answer import Answer, Basis
from domain.chat.cells import shown_rows
from domain.errors import Unavailable
from domain.sources.compiler.statement import compile_plan
from domain.sources.events import SourceRef
from domain.sources.plan import Plan
from domain.sources.result import Result


def query(turn: Turn, source: SourceRef, sql: str) -> Result:
    """A source that cannot be reached gets one more try, of the very same query."""
    try:
        return turn.effects.run(RunQuery(source.name, sql))
    except Unavailable:
        return turn.effects.run(RunQuery(source.name, sql))


def run_plan(turn: Turn, source: SourceRef, plan: Plan) -> Result:
    describer = turn.describer(source)
    result = query(turn, source, compile_plan(plan, describer.contract, turn.briefing.calendar))
    return replace(result, columns=describer.titles(plan), styles=describer.styles(plan))


def present(turn: Turn, source: SourceRef, plan: Plan) -> Answer:
    describer, result = turn.describer(source), run_plan(turn, source, plan)
    text = " ".join([compose.summary(plan, result, describer), *_totals(turn, source, plan, result)])
    return Answer(
        "answered", text, (result,), (Basis(source, plan, compose.facets(plan, describer, turn.briefing.now)),)
    )


def _totals(turn: Turn, source: SourceRef, plan: Plan, result: Result) -> list[str]:
    """When only a part of the rows is shown, the database computes the figures over all of them."""
    if result.total_rows == len(result.rows) or not plan.figures or plan.having or plan.limit:
        return []
    overall = run_plan(turn, source, Plan(plan.figures, filters=plan.filters))
    return [
        turn.voice.say(
            "Over all rows: {figures}.", figures=compose.labelled(overall.columns, shown_rows(overall, turn.voice)[0])
        )
    ]
