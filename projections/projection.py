"""A read model: its tables, and the writes that each event makes to them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from adapters.postgres.database import Write
from domain.events import Envelope, Event, Recorded

E = TypeVar("E", bound=Event)
Handler = Callable[[E, Envelope], Iterable[Write]]


@dataclass
class Projection:
    """Handlers only describe writes, so the same ones serve live commands and rebuilds, and can cause no effects.

    An `inline` one commits with its events; any other follows from a checkpoint. None reads another's tables.
    Raise `version` when a handler changes but the tables do not: either change rebuilds the read models at start-up.
    """

    name: str
    tables: str
    version: int = 1
    inline: bool = True
    handlers: dict[type[Event], Handler[Any]] = field(default_factory=dict)

    def on(self, *kinds: type[E]) -> Callable[[Handler[E]], Handler[E]]:
        def register(handler: Handler[E]) -> Handler[E]:
            self.handlers |= dict.fromkeys(kinds, handler)
            return handler

        return register

    def writes(self, batch: Sequence[Recorded]) -> Iterable[Write]:
        for recorded in batch:
            if handler := self.handlers.get(type(recorded.event)):
                yield from handler(recorded.event, recorded.envelope)
