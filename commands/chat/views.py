"""Who may open a conversation or a turn, and what they see of it."""

from __future__ import annotations

from datetime import datetime

from msgspec import Struct

from commands.call import Call
from commands.unit import Unit
from domain.chat.answer import Answer, Basis, Choice, ExportFormat, Status
from domain.chat.events import VoteReason
from domain.errors import NotFound
from domain.sources.result import Result
from domain.voice import Locale, translatable
from projections.chat import queries as chat

_UNANSWERED = {
    "running": "",
    "ended": translatable("This turn was erased."),
    "stopped": translatable("Stopped."),
    "crashed": translatable("This turn was cut off before it finished. Ask again."),
}


class TurnView(Struct, frozen=True):
    """`status` is null while the turn runs. `steps` names the steps that it has taken."""

    conversation_id: str
    turn_id: str
    question: str
    asked: datetime
    status: Status | None
    text: str
    tables: tuple[Result, ...]
    citations: tuple[str, ...]
    bases: tuple[Basis, ...]
    choices: tuple[Choice, ...]
    export: ExportFormat | None
    markdown: bool
    locale: Locale
    steps: tuple[str, ...]
    vote: bool | None
    vote_reason: VoteReason | None
    correction: str | None


def own_conversation(context: Call | Unit, conversation_id: str) -> chat.Conversation:
    conversation = chat.conversation(context.sql, context.actor.tenant, conversation_id)
    if not conversation or conversation.owner != context.actor.id:
        raise NotFound("There is no such conversation.")
    return conversation


def own_turn(context: Call | Unit, turn_id: str) -> chat.Turn:
    turn = chat.turn(context.sql, context.actor.tenant, turn_id)
    if (
        not turn
        or turn.asker != context.actor.id
        or not chat.conversation(context.sql, turn.tenant, turn.conversation_id)
    ):
        raise NotFound("There is no such turn.")
    return turn


def view_of(call: Call, turn: chat.Turn) -> TurnView:
    answer = turn.decoded() or Answer("failed", call.voice.say(_UNANSWERED[turn.state]))
    return TurnView(
        conversation_id=turn.conversation_id,
        turn_id=turn.id,
        question=turn.question,
        asked=turn.asked,
        status=None if turn.state == "running" else answer.status,
        text=answer.text,
        tables=answer.tables,
        citations=(),
        bases=answer.bases,
        choices=answer.choices,
        export=answer.export,
        markdown=answer.markdown,
        locale=answer.locale,
        steps=turn.steps,
        vote=turn.vote,
        vote_reason=turn.vote_reason,
        correction=turn.correction,
    )


def may_read(call: Call, turn: chat.Turn) -> bool:
    """Whether the caller may see the whole of a turn: its question, its answer and its steps."""
    return turn.asker == call.actor.id
