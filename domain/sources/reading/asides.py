"""Remarks on method that follow a question."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from domain.sources.reading.items import Cue, Link, Number, Quoted, Test, Value, When
from domain.sources.reading.links import covers, with_gaps
from domain.sources.reading.question import Question

_CHANGES_THE_QUESTION = frozenset({"not", "except", "only", "latest", "earliest"})


def without_remarks(question: Question, links: Sequence[Link]) -> list[Link]:
    """The links, with each later sentence that is only about method passed over as a whole.

    Such a sentence names tables or ways of matching. It has no unknown word, and no name, period, number, condition
    or negation that the question itself lacks.
    """
    links, size = list(links), len(question.tokens)
    gaps = with_gaps(links, size)[len(links) :]
    _, likeliest = next(covers([*links, *gaps], size), (0, []))
    for start, end in _later_sentences(question):
        inside = [link for link in likeliest if start <= link.start < end]
        method = any(link.item == Cue("method") for link in links if start <= link.start < end)
        said = {link.item for link in likeliest if link.end <= start}
        news = [link for link in inside if link in gaps or (_decides(link) and link.item not in said)]
        if method and not news:
            links = [*(link for link in links if link.end <= start or end <= link.start), Link(start, end, None)]
    return links


def _decides(link: Link) -> bool:
    return isinstance(link.item, Value | When | Number | Test | Quoted) or (
        link.item is not None and link.item.kind in _CHANGES_THE_QUESTION
    )


def _later_sentences(question: Question) -> Iterator[tuple[int, int]]:
    """A sentence starts after a full stop, or at one of the language's words with a capital letter."""
    tokens, own = question.tokens, question.language.words
    starts = [
        index
        for index, (earlier, token) in enumerate(pairwise(tokens), 1)
        if earlier.kind == "stop" or (token.text.istitle() and len(token.text) > 1 and token.word in own)
    ]
    return pairwise([*starts, len(tokens)])
