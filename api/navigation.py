"""The side bar's pages. Each page's module lists itself."""

from __future__ import annotations

from typing import NamedTuple

from domain.access.actor import Permission


class Entry(NamedTuple):
    """Entries are shown by `place`. Those from `STAFF` on stand together under one heading.

    `badge` is the path of a number to show beside the label, fetched after the page and again each minute.
    `also` starts the paths of other pages that belong to this entry.
    """

    place: int
    label: str
    icon: str
    path: str
    needs: Permission
    badge: str = ""
    also: str | None = None


STAFF = 100
NAVIGATION: list[Entry] = []


def list_page(entry: Entry) -> None:
    NAVIGATION.append(entry)
    NAVIGATION.sort(key=lambda each: each.place)
