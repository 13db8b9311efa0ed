"""Unfamiliar words: suggesting what one may mean, and learning from a person who says what it does."""

from __future__ import annotations

import re
from contextlib import suppress

from msgspec.structs import replace

from commands.assistant import specialist
from commands.assistant.learning_requests import NearestTerms, ProposeSynonym
from commands.assistant.specialist import Consultation
from commands.assistant.turn import Turn
from commands.brain import languages
from domain.chat.answer import Answer, Choice
from domain.errors import BrainError
from domain.sources.contract import Use

_MOST_TERMS = 400


def with_suggestions(turn: Turn, consulted: Consultation, declined: Answer) -> Answer:
    """Offer the contract's nearest terms for the one unknown word. Only the person can say that one is right."""
    if len(consulted.readings.unknown) != 1:
        return declined
    contract, (word,) = turn.contract(consulted.source), consulted.readings.unknown
    columns = (
        each.title for table in contract.tables for each in table.columns if each.use not in (Use.SECRET, Use.KEY)
    )
    terms = tuple(
        dict.fromkeys([*(each.name for each in contract.measures), *(each.title for each in contract.tables), *columns])
    )
    with suppress(BrainError):
        nearest = turn.effects.run(NearestTerms(word, terms[:_MOST_TERMS]))
        return replace(
            declined,
            choices=tuple(
                Choice(f"{word} = {each}", turn.voice.say("By “{word}” I mean {means}", word=word, means=each))
                for each in nearest
            ),
        )
    return declined


def explained(turn: Turn) -> Answer | None:
    """After a word was not understood, "I mean clients" asks that question again, and proposes the synonym."""
    last = next(reversed(turn.briefing.earlier), None)
    said = next(languages().matches("explanation", turn.text.strip()), None)
    if not last or last.basis or not said:
        return None
    for source in turn.briefing.sources:
        unknown = specialist.consult(turn, source, last.question).readings.unknown
        word = said["word"] or (unknown[0] if len(unknown) == 1 else None)
        if not word or not unknown:
            continue
        again = re.sub(
            rf"(?<!\w){re.escape(word)}(?!\w)", said["means"].replace("\\", ""), last.question, flags=re.IGNORECASE
        )
        if (consulted := specialist.consult(turn, source, again)).readings.best:
            answer = specialist.answer(turn, consulted)
            with suppress(BrainError):
                if answer.status == "answered":
                    turn.effects.run(ProposeSynonym(source.name, word, said["means"]))
                    note = turn.voice.say(
                        "I have proposed “{word}” as another word for “{means}”.", word=word, means=said["means"]
                    )
                    return replace(answer, text=f"{answer.text}\n{note}")
            return answer
    return None
