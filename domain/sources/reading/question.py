"""A question, with everything about the asker that decides how it is read."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date

from domain.company import Calendar
from domain.language import Language, Languages, phrase
from domain.sources.contract import Condition, Contract, Measure, Table
from domain.sources.plan import Plan
from domain.sources.reading.dates import Clock
from domain.sources.reading.tokens import Token, rewritten, tokenize
from domain.voice import Voice


@dataclass(frozen=True)
class Question:
    """`previous` is the plan of the conversation's last answer from the same source."""

    tokens: list[Token]
    language: Language
    languages: Languages
    clock: Clock
    decimal_mark: str
    previous: Plan | None = None

    @classmethod
    def of(cls, text: str, languages: Languages, voice: Voice, today: date, calendar: Calendar) -> Question:
        clock = Clock(today, calendar, day_first=voice.locale != "en_US")
        return cls(tokenize(text), languages.by_code[voice.language], languages, clock, voice.decimal_mark)

    def in_terms_of(self, contract: Contract) -> Question:
        """With the company's synonyms, then the language's own, replaced by what they mean.

        A phrase that the contract itself uses is left alone.
        """
        tokens = rewritten(self.tokens, {phrase(each.phrase): each.means for each in contract.synonyms})
        named: list[Table | Measure | Condition] = [*contract.tables, *contract.measures, *contract.conditions]
        names = [each.words for each in named] + [column.words for table in contract.tables for column in table.columns]
        said = " ".join(token.word for token in tokens)
        taken = [text for words in names for name in words if (text := " ".join(phrase(name))) in said]
        free = {
            words: means
            for words, means in self.language.rewrites.items()
            if not any(" ".join(words) in each for each in taken)
        }
        return replace(self, tokens=rewritten(tokens, free))
