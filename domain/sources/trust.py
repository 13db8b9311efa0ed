"""What a model may do on a source. Its score on that source's bench decides, and its name never does."""

from __future__ import annotations

from enum import IntEnum

from msgspec import Struct

from domain.events import Event, Stream

STREAM: Stream[None] = Stream("bench")
_FEWEST_QUESTIONS = 8
_PASS_MARK = 0.9


class Freedom(IntEnum):
    CHOOSE = 0  # only between readings that code made
    PLAN = 1  # also write plans, split questions and map unfamiliar words
    SQL = 2  # also write SQL, for what a plan cannot say


class Score(Struct, frozen=True):
    """`invented` counts the questions with no answer in the data that were answered all the same."""

    asked: int = 0
    right: int = 0
    invented: int = 0

    @property
    def passes(self) -> bool:
        return self.asked >= _FEWEST_QUESTIONS and self.right >= _PASS_MARK * self.asked and not self.invented


class ModelBenched(Event, frozen=True, tag="source.model_benched"):
    model: str
    plans: Score
    sql: Score

    @property
    def freedom(self) -> Freedom:
        return Freedom(self.plans.passes + (self.plans.passes and self.sql.passes))
