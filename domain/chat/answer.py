"""What a turn ends with."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from domain.sources.events import SourceRef
from domain.sources.plan import Plan
from domain.sources.result import Result
from domain.voice import Locale

Status = Literal["answered", "clarify", "abstained", "needs_confirmation", "failed"]
ExportFormat = Literal["xlsx", "csv"]


class Facet(Struct, frozen=True):
    """One thing that a result rests on. `filter` is its place among the plan's filters, if it is one."""

    kind: Literal["measure", "period", "filter", "freshness"]
    text: str
    detail: str = ""
    filter: int | None = None


class Basis(Struct, frozen=True):
    """How one table of an answer came about."""

    source: SourceRef
    plan: Plan | None
    facets: tuple[Facet, ...] = ()


class Choice(Struct, frozen=True):
    """A question that the person can ask with one click."""

    label: str
    question: str


class Answer(Struct, frozen=True):
    """Each table has the basis at the same place. `text` is plain, unless a model wrote it: then it is Markdown."""

    status: Status
    text: str
    tables: tuple[Result, ...] = ()
    bases: tuple[Basis, ...] = ()
    choices: tuple[Choice, ...] = ()
    export: ExportFormat | None = None
    markdown: bool = False
    locale: Locale = "en_US"
