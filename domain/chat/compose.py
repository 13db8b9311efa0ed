"""The answer's text and facets. Every figure in them is a cell of the result."""

from __future__ import annotations

from datetime import datetime

from domain.chat.answer import Facet
from domain.chat.cells import shown_rows
from domain.chat.describe import Describer, capitalised
from domain.sources.plan import During, Named, Plan
from domain.sources.result import Result
from domain.voice import Voice


def summary(plan: Plan, result: Result, describer: Describer) -> str:
    return f"{capitalised(describer.plan(plan))}.\n{findings(result, describer.voice, ranked=bool(plan.order))}"


def findings(result: Result, voice: Voice, *, ranked: bool = False) -> str:
    if not result.rows:
        return voice.say("No rows match.")
    first = shown_rows(result, voice)[0]
    if result.total_rows == 1:
        return labelled(result.columns, first)
    total, shown = voice.number(result.total_rows), voice.number(len(result.rows))
    whole = result.total_rows == len(result.rows)
    size = (
        voice.say("{total} rows.", total=total)
        if whole
        else voice.say("{total} rows, of which the first {shown} are shown.", total=total, shown=shown)
    )
    if not ranked or len(first) < 2:
        return size
    leader = voice.say("{name} comes first, with {rest}.", name=first[0], rest=voice.listed(first[1:]))
    return leader if whole else f"{leader} {size}"


def labelled(titles: tuple[str, ...], cells: list[str]) -> str:
    return " · ".join(f"{title}: {cell}" for title, cell in zip(titles, cells, strict=True))


def facets(plan: Plan, describer: Describer, now: datetime) -> tuple[Facet, ...]:
    voice, found = describer.voice, list[Facet]()
    for figure in plan.figures:
        measure = describer.contract.measure(figure.measure) if isinstance(figure, Named) else None
        found.append(
            Facet("measure", describer.figure(figure), (measure.definition or measure.formula) if measure else "")
        )
    for index, test in enumerate(plan.filters):
        if isinstance(test, During) and not test.negated:
            found.append(Facet("period", describer.period_name(test.period), describer.date_name(plan, test), index))
        else:
            found.append(Facet("filter", describer.filter(test), filter=index))
    found += [Facet("filter", describer.threshold(each)) for each in plan.having]
    return (*found, Facet("freshness", voice.say("read {time}", time=voice.moment(now))))
