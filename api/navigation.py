"""The pages listed in the side bar."""

from __future__ import annotations

from typing import NamedTuple

from domain.access.actor import Permission
from domain.voice import translatable


class Entry(NamedTuple):
    label: str
    icon: str
    path: str
    needs: Permission


NAVIGATION = (Entry(translatable("Sources"), "database", "/sources", Permission.CHAT),)
