"""Turns run here, apart from the connection that asked."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from adapters.cancel import Cancel
from adapters.telemetry import presentable
from commands.assistant.run import run_turn
from commands.brain import Brain
from commands.call import Call
from commands.chat.ask import interrupt
from domain.access.actor import Actor, operator
from domain.chat.events import TURN
from domain.errors import BrainError
from projections.chat import queries as chat

_AT_ONCE = 256


class Turns:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_AT_ONCE, "turn")
        self._running: dict[str, tuple[Brain, Actor, Cancel]] = {}
        self._abandoned: set[str] = set()
        self._checks = ThreadPoolExecutor(4, "stop")

    def start(self, brain: Brain, actor: Actor, turn_id: str) -> None:
        self._running[turn_id] = (brain, actor, Cancel())
        self._threads.submit(self._run, turn_id)

    def end_abandoned(self, brain: Brain) -> None:
        """Record the end of each turn whose process died, or that failed here when nothing could be written."""
        for turn in chat.abandoned(brain.database, list(self._abandoned)):
            _cut_off(Call(brain, operator(turn.tenant, "worker")), turn.id)
            self._abandoned.discard(turn.id)

    def close(self) -> None:
        """End the turns under way, each with an event that says so."""
        for turn_id, (brain, actor, cancel) in list(self._running.items()):
            with suppress(BrainError):
                _cut_off(Call(brain, actor), turn_id)
            cancel.request()
        self._threads.shutdown()
        self._checks.shutdown()

    def _run(self, turn_id: str) -> None:
        brain, actor, cancel = self._running[turn_id]

        def cancel_if_stopped() -> None:
            if chat.state(brain.database, turn_id) != "running":
                cancel.request()

        def changed() -> None:
            self._checks.submit(cancel_if_stopped)

        try:
            with brain.tail.watching(actor.tenant, TURN.name(turn_id), changed):
                run_turn(brain, actor, turn_id, cancel)
        except Exception as error:
            presentable(error)
            self._abandoned.add(turn_id)
            self.end_abandoned(brain)
        finally:
            del self._running[turn_id]


def _cut_off(call: Call, turn_id: str) -> None:
    call.write(lambda unit: interrupt(unit, turn_id, "crashed"))
