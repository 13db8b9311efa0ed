"""What every part of a turn's loop shares."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from commands.assistant.effects import Effects
from commands.assistant.requests import AskModel, Briefing, Earlier
from commands.brain import languages
from domain.chat.describe import Describer
from domain.chat.model import Message, ModelReply, ModelRequest, ModelRole
from domain.errors import Unavailable
from domain.sources.contract import Contract
from domain.sources.events import SourceRef
from domain.voice import Voice

T = TypeVar("T")


@dataclass(frozen=True)
class Turn:
    """`contract` is no effect: a version of a contract never changes."""

    text: str
    voice: Voice
    briefing: Briefing
    effects: Effects
    contract: Callable[[SourceRef], Contract]

    @property
    def focus(self) -> Earlier | None:
        """The turn before this one, if it showed a result. An older one is not what "and last year?" is about."""
        return next((each for each in self.briefing.earlier[-1:] if each.basis), None)

    def describer(self, source: SourceRef) -> Describer:
        return Describer(self.contract(source), self.voice, languages())

    def system(self, prompt: str, *facts: str) -> Message:
        return Message("system", "\n\n".join([self.briefing.prompts[prompt].text, *facts]))

    def ask_model(self, role: ModelRole, request: ModelRequest, read: Callable[[ModelReply], T]) -> T:
        """A failed call or an unusable reply gets one more try."""
        try:
            return read(self.effects.run(AskModel(role, request)))
        except Unavailable:
            return read(self.effects.run(AskModel(role, request, retry=True)))
