"""Speaking to a person: their language, and their way of writing numbers and dates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext
from typing import Literal, get_args

from babel import dates, lists, numbers

Locale = Literal["en_US", "en_GB", "it_IT"]
LOCALES: tuple[Locale, ...] = get_args(Locale)


def language_of(locale: str) -> str:
    return locale.partition("_")[0]


def translatable(template: str) -> str:
    """Mark a text that is defined here and translated where it is shown."""
    return template


@dataclass(frozen=True)
class Voice:
    """Numbers follow `locale` even when the words are in another language."""

    locale: Locale = "en_US"
    language: str = "en"
    translations: Mapping[str, str] = field(default_factory=dict)

    @property
    def _wording(self) -> str:
        return self.locale if language_of(self.locale) == self.language else self.language

    @property
    def decimal_mark(self) -> str:
        return numbers.get_decimal_symbol(self.locale)

    def translate(self, template: str) -> str:
        return self.translations.get(template) or template

    def say(self, template: str, /, **values: object) -> str:
        return self.translate(template).format_map(values)

    def number(self, value: Decimal | int, places: int = 0) -> str:
        with localcontext(Context(prec=1000, rounding=ROUND_HALF_UP)):
            return numbers.format_decimal(value, "#,##0" + "." * bool(places) + "0" * places, self.locale)

    def day(self, value: date, skeleton: str = "yMMMd") -> str:
        return dates.format_skeleton(skeleton, datetime(value.year, value.month, value.day), locale=self._wording)  # noqa: DTZ001

    def moment(self, value: datetime) -> str:
        return f"{self.day(value)} {dates.format_time(value.time(), 'short', locale=self.locale)}"

    def listed(self, items: Sequence[str], style: Literal["standard", "or"] = "standard") -> str:
        return lists.format_list(items, style, self._wording)
