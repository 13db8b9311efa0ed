"""Every operation. A module under `commands` joins the catalog by declaring one."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache

import commands
from commands.operation import OPERATIONS, Operation
from domain.errors import NotFound


@cache
def catalog() -> Mapping[str, Operation]:
    for module in pkgutil.walk_packages(commands.__path__, "commands."):
        importlib.import_module(module.name)
    return dict(sorted(OPERATIONS.items()))


def find(name: str) -> Operation:
    if name not in catalog():
        raise NotFound("There is no operation called {name}.", name=name)
    return catalog()[name]
