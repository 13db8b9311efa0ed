"""Key rotation and reading the history, on a log of 50,000 chats that each have a key.

Run it as `python -m tests.benchmarks.large_log`. It needs no model.
"""

import logging
import tempfile
import time
from pathlib import Path

from adapters import telemetry
from commands.call import Call
from commands.unit import new_id
from domain.access.actor import operator
from domain.chat.events import CONVERSATION, ConversationStarted
from ops.settings import Settings
from ops.wiring import open_brain
from tests.support.installation import Person

CHATS, AT_ONCE = 50_000, 100
TIMED = [("list_events", {"limit": 50}), ("list_events", {"limit": 50, "actor": "operator"}), ("rotate_key", {})]


def start_chats(unit):
    for _ in range(AT_ONCE):
        unit.append(CONVERSATION, new_id(), [ConversationStarted("Revenue by year")])


def main():
    telemetry.configure(logging.WARNING)
    with tempfile.TemporaryDirectory() as home, open_brain(Settings(Path(home))) as brain:
        for _ in range(CHATS // AT_ONCE):
            Call(brain, operator()).write(start_chats)
        brain.database.execute("ANALYZE")
        Person(brain).do("get_status")  # the first call loads the catalog
        for name, fields in TIMED:
            started = time.perf_counter()
            Person(brain).do(name, **fields)
            print(f"{name} {fields}: {1000 * (time.perf_counter() - started):.0f} ms")


if __name__ == "__main__":
    main()
