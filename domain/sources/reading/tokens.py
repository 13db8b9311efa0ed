"""A question as tokens."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

from domain.language import Phrase, fold

_TOKEN = re.compile(
    r"""(?P<quoted>"[^"]+"|“[^”]+”|«[^»]+»|`[^`]+`|(?<!\w)['‘][^'’]+['’](?!\w))
    |(?P<date>\d{4}-\d\d?(?:-\d\d?)?(?!\d)|\d\d?/\d\d?(?:/\d{2}(?:\d{2})?)?(?!\d)|\d\d?[.-]\d\d?[.-]\d{4})
    |(?P<number>(?:(?<![\w.])-)?\d+(?:[.,]\d+)*(?=k\b|[^\w°]|$))
    |(?P<word>w/(?!\w)|[<>]=|['’]s\b|\w+n['’]t\b|[^\W_]+°?|[%\#+&<>=/]|(?<=[\s\d])[-–](?=[\s\d])|[$€£])
    |(?P<stop>[?!;\n]|\.(?=\s+[A-Z]|\s*$))
    |(?P<comma>[,:()—])""",
    re.VERBOSE,
)
_LONGEST = 6
TokenKind = Literal["quoted", "date", "number", "word", "stop", "comma"]


class Token(NamedTuple):
    """`word` is the folded form of what was typed."""

    kind: TokenKind
    text: str
    word: str


def tokenize(text: str) -> list[Token]:
    tokens = []
    for found in _TOKEN.finditer(re.sub(r"(?<=\w)['’](?:ve|re|ll|d|m)\b", "", text)):
        kind: TokenKind = found.lastgroup  # type: ignore[assignment]
        typed = found[0][1:-1] if kind == "quoted" else found[0]
        tokens.append(Token(kind, typed, fold(typed).replace("n't", "nt").replace("–", "-")))
    return tokens


def words_of(tokens: Sequence[Token]) -> Phrase:
    return tuple(token.word for token in tokens)


def typed(tokens: Sequence[Token]) -> str:
    return " ".join(token.text for token in tokens)


def rewritten(tokens: Sequence[Token], rewrites: Mapping[Phrase, str], kept: Container[Phrase]) -> list[Token]:
    """The tokens with each phrase replaced by what it means, longest first. No part of a `kept` phrase is touched."""
    words, result, index = words_of(tokens), list[Token](), 0
    while index < len(tokens):
        ways = [
            (size, each)
            for size in range(min(_LONGEST, len(words) - index), 0, -1)
            for each in _numbers(words[index : index + size])
        ]
        size, found = next(((size, each) for size, each in ways if each in kept or each in rewrites), (1, ()))
        proper = index > 0 and tokens[index].text.istitle() and tokens[index - 1].kind != "stop"
        result += (
            tokenize(rewrites[found])
            if found in rewrites and found not in kept and not proper
            else tokens[index : index + size]
        )
        index += size
    return result


def _numbers(words: Phrase) -> list[Phrase]:
    """The phrase as it is, and in the other of singular and plural."""
    last = words[-1]
    return [words, (*words[:-1], last[:-1] if last.endswith("s") else f"{last}s")] if len(last) > 3 else [words]


def number(text: str, decimal_mark: str) -> Decimal | None:
    """The other mark separates thousands where it can. Where it cannot, as in 4.5, it is a decimal mark too."""
    grouping = "." if decimal_mark == "," else ","
    for group, point in ((grouping, decimal_mark), (decimal_mark, grouping)):
        if re.fullmatch(rf"-?(\d+|[1-9]\d{{0,2}}(\{group}\d{{3}})+)(\{point}\d+)?", text) and len(text) < 40:
            return Decimal(text.replace(group, "").replace(point, "."))
    return None
