"""A person's explanation of a word, waiting for the source's owner to accept or reject it."""

from __future__ import annotations

from domain.events import Event, Stream


class SynonymProposed(Event, frozen=True, tag="synonym.proposed"):
    personal = ("phrase", "means")

    source_id: str
    phrase: str = ""
    means: str = ""


class SynonymAccepted(Event, frozen=True, tag="synonym.accepted"):
    """`version` is the version of the contract that it entered."""

    version: int


class SynonymRejected(Event, frozen=True, tag="synonym.rejected"):
    pass


STREAM: Stream[None] = Stream("synonym")
