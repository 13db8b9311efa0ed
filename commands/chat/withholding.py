"""Which old turns a reader may see now. Nothing is decided when a turn is written: rights are read each time."""

from __future__ import annotations

from functools import cached_property

from msgspec.structs import replace

from commands.call import Call
from commands.sources.access import usable_sources
from commands.sources.executor import Executor
from domain.errors import BrainError
from domain.grants.limits import cover
from domain.sources.events import SourceRef
from domain.sources.result import Result
from projections.chat import queries as chat


class Reader:
    """The caller, with their rights as they stand at one moment."""

    def __init__(self, call: Call) -> None:
        self._call = call

    @cached_property
    def sources(self) -> list[SourceRef]:
        return usable_sources(self._call)

    def sees_all_of(self, turn: chat.Turn) -> bool:
        """Whether they may read all that the asker could. A turn's steps and prompts may hold any of it."""
        if turn.briefed is None:
            return turn.asker == self._call.actor.id
        return all(map(self._covers, turn.briefed))

    def sees(self, turn: chat.Turn) -> bool:
        """Whether they may see the question and the answer. Text that code wrote about tables rests on those alone."""
        if self.sees_all_of(turn):
            return True
        answer = turn.decoded()
        if not answer or not answer.tables or answer.markdown:
            return False
        pairs = zip(answer.bases, answer.tables, strict=True)
        return all(self._covers(basis.source) or self._reads_alike(basis.source, table) for basis, table in pairs)

    def titled(self, conversations: list[chat.Conversation]) -> list[chat.Conversation]:
        """The conversations, without the titles that come from what is withheld.

        A title starts as the first question. One that its owner chose is theirs to see, but may tell of any turn.
        """
        own = [each.id for each in conversations if each.owner == self._call.actor.id and not each.renamed]
        others = [each.id for each in conversations if each.owner != self._call.actor.id]
        turns = chat.turns_in(self._call.sql, own, first_only=True) if own else []
        turns += chat.turns_in(self._call.sql, others, first_only=False) if others else []
        doubted = [chat.turn(self._call.sql, each.tenant, each.id) for each in turns if not self.sees_all_of(each)]
        hidden = {turn.conversation_id for turn in doubted if turn and not self.sees(turn)}
        title = self._call.voice.say("Withheld")
        return [replace(each, title=title) if each.id in hidden else each for each in conversations]

    def _now(self, then: SourceRef) -> SourceRef | None:
        return next((each for each in self.sources if each.id == then.id), None)

    def _covers(self, then: SourceRef) -> bool:
        now = self._now(then)
        return now is not None and cover(now.limits, then.limits)

    def _reads_alike(self, then: SourceRef, table: Result) -> bool:
        """Whether the reader would get the very same query, or may read every row and column that it touches."""
        if not (now := self._now(then)):
            return False
        try:
            executor = Executor.of(self._call, now)
            return executor.guarded(table.again).sql == table.query or not executor.guarded(table.query).limited
        except BrainError:
            return False
