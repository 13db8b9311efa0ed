"""What a stretch of a question can mean. Rules combine small items into larger ones."""

from __future__ import annotations

from decimal import Decimal
from typing import ClassVar

from msgspec import Struct

from domain.sources.contract import Use
from domain.sources.plan import Field, Figure, Filter, Grain, Match, Period, Threshold


class Item(Struct, frozen=True):
    KIND: ClassVar[str]

    @property
    def kind(self) -> str:
        """The name that rules' patterns know it by."""
        return self.KIND


class Cue(Item, frozen=True):
    """A word of the language's own, named as in the packs. `trade` marks a verb that means a sale took place."""

    name: str
    trade: bool = False

    @property
    def kind(self) -> str:
        return self.name


class Entity(Item, frozen=True):
    KIND = "entity"
    field: Field
    plural: bool = False


class Attribute(Item, frozen=True):
    """`partly` is set when only part of the column's name was said, as "shipped" for the shipped date."""

    field: Field
    use: Use
    plural: bool = False
    partly: bool = False

    @property
    def kind(self) -> str:
        return _ATTRIBUTE_KINDS.get(self.use, "text")


_ATTRIBUTE_KINDS = {Use.AMOUNT: "quantity", Use.LEVEL: "quantity", Use.DATE: "date", Use.YEAR: "date", Use.KEY: "key"}


class Value(Item, frozen=True):
    """A name found in the data. With `choices`, the words typed fit each of those, and the person must pick."""

    KIND = "value"
    filter: Match
    typed: str = ""
    choices: tuple[str, ...] = ()


class Test(Item, frozen=True):
    KIND = "test"
    filter: Filter


class Kind(Item, frozen=True):
    """A condition's word used as a noun, as "reps" is for employees of one job title."""

    KIND = "noun"
    filter: Filter
    rows: Field
    plural: bool = False


class Amount(Item, frozen=True):
    KIND = "figure"
    figure: Figure


class When(Item, frozen=True):
    """The period is None for a season that the calendar lacks. `field` is the date that it applies to, if named."""

    KIND = "period"
    period: Period | None
    field: Field | None = None


class Number(Item, frozen=True):
    KIND = "number"
    value: Decimal
    spelt: bool = False


class Unit(Item, frozen=True):
    KIND = "unit"
    grain: Grain
    plural: bool = False


class Quoted(Item, frozen=True):
    KIND = "quoted"
    text: str


class Group(Item, frozen=True):
    """`each` is set for "per" and "each", which unlike "by" never name what to rank by."""

    KIND = "group"
    field: Field
    each: bool = False


class Rank(Item, frozen=True):
    """Top or bottom, by `key` if that was said. With `extreme`, "the highest price" could be the answer itself."""

    KIND = "rank"
    descending: bool
    count: int | None = None
    key: Figure | Field | None = None
    extreme: bool = False


class Sort(Item, frozen=True):
    KIND = "sorting"
    key: Figure | Field | None = None
    descending: bool | None = None


class Bound(Item, frozen=True):
    """A comparison with numbers, not yet attached to anything."""

    KIND = "bound"
    tests: tuple[tuple[str, Decimal], ...]


class Limit(Item, frozen=True):
    KIND = "threshold"
    threshold: Threshold


class Undefined(Item, frozen=True):
    """A word whose owner's definition could not be executed."""

    KIND = "undefined"
    word: str


class Link(Struct, frozen=True):
    """One meaning of the tokens from `start` up to `end`. It has no item when they can be passed over."""

    start: int
    end: int
    item: Item | None
    cost: float = 0.0
