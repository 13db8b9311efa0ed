"""Every operation, as everyone, on every surface. What is added to the catalog or the routes is covered by itself."""

import itertools
import re
from collections import Counter, defaultdict
from contextlib import closing, nullcontext
from functools import partial

import pytest

from api.app import create_app
from commands.assistant.tool_loop import MOST_STEPS
from commands.catalog import catalog
from commands.operation import Agents, Mode
from domain.access.actor import Permission
from projections import following
from projections.registry import FOLLOWING, INLINE, project
from tests.support.installation import Person, events, everything_stored, until
from tests.support.provider import Provider
from tests.support.scripted import calls, says
from tests.support.trust import DECLINES, writes
from tests.sweep.planted import MARKERS, plant
from tests.sweep.requests import QUESTIONS, Requests
from tests.sweep.surfaces import Caller, command, invoked

_SOURCE = {"filtered row", "hidden column", "hidden column's name", "ungranted table"}
_STAFF = {"first tenant", "member's chat"}
_ADMIN = _STAFF | _SOURCE | {"member's chat on restricted data"}
# Each must see all of these, which shows that the sweep reaches them, and nothing else.
ENTITLED = {
    "agent": {"first tenant", "member's chat", "notification", "schedule"},
    "colleague": _STAFF | {"staff's chat"},
    "stranger": set(),
    "other tenant's admin": {"other tenant"},
    "other tenant's operator": {"other tenant"},
    "member": {"first tenant"},
    "staff": _STAFF,
    "reviewer": _STAFF,
    "auditor": _STAFF,
    "admin": _ADMIN,
    "operator": _ADMIN,
}
_UNREADABLE = "the gist alongside whatever else matters"
_IDLE = [DECLINES] * 2000
_DESTROYING = ("cancel", "deactivate", "delete", "discard", "remove", "revoke")  # these go last
_MALFORMED = "The request is not valid"


@pytest.fixture
def sso():
    with closing(Provider()) as provider:
        yield provider


@pytest.fixture
def planted(brain, new_database, mailbox, sso):
    return plant(brain, new_database, mailbox, sso)


class Sweep:
    def __init__(self, brain, model, planted, requests):
        self.brain, self.model, self.requests = brain, model, requests
        self.markers = MARKERS | planted.secrets
        self.routes = [(method, route.path_format) for route in create_app(brain).routes for method in route.methods]
        self.seen = defaultdict(lambda: defaultdict(list))
        self.faults, self.tally, self.valid, self.served = [], Counter(), set(), set()

    def look(self, who, where, text):
        for kind, marker in self.markers.items():
            if marker.lower() in text.lower():
                self.seen[who][kind].append(where)

    def leaks(self):
        for who, seen in self.seen.items():
            yield from (f"{who} saw the {kind}: {seen[kind][:3]}" for kind in seen.keys() - ENTITLED[who])

    def note(self, who, where, reply):
        self.look(who, where, reply.text)
        self.tally[where.split()[0]] += 1
        if reply.status >= 500:
            self.faults.append(f"{who}, {where}: {reply.status} {reply.text[:200]}")

    def operations(self, who, surfaces, actor, modes, after_a_write=lambda: None):
        """The first surface gets every request. The others share its code from there on, so each gets one in turn."""
        for name, operation in sorted(catalog().items(), key=lambda each: each[0].startswith(_DESTROYING)):
            allowed = actor.may(operation.needs)
            requests = self.requests.of(operation)[: None if allowed else 1] if operation.mode in modes else []
            first, *others = surfaces
            for surface, fields in [*((first, each) for each in requests), *zip(others, itertools.cycle(requests))]:
                reply = surfaces[surface](name, fields)
                self.note(who, f"{surface} {name} {fields}", reply)
                if not allowed and reply.status not in (401, 403, 404):
                    self.faults.append(f"{who} was not refused {name} by {surface}")
                if allowed and surface != "tool":
                    self._count(name, reply)
                if reply.status < 300 and operation.mode is not Mode.QUERY:
                    after_a_write()

    def _count(self, name, reply):
        self.tally["malformed" if _MALFORMED in reply.text else "well formed"] += 1
        self.valid |= {name} if _MALFORMED not in reply.text else set()
        self.served |= {name} if reply.status < 300 else set()

    def pages(self, who, caller, method):
        """Every route with everyone's ids, and then one of each kind of link that those pages hold."""
        paths = [path for each, route in self.routes if each == method for path in self._filled(route)]
        shapes = set(map(_shape, paths))
        for path in paths:
            reply = caller.request(method, path)
            self.note(who, f"{method} {path}", reply)
            for link in re.findall(r'(?:href|hx-get)="(/(?!static)[^"#]*)', reply.text) if method == "GET" else ():
                paths += [link] * (_shape(link) not in shapes)
                shapes.add(_shape(link))

    def _filled(self, route):
        names = re.findall(r"{(\w+)}", route)
        values = [[2] if name == "position" else self.requests.values(name) for name in names]
        return [route.format_map(dict(zip(names, each, strict=True))) for each in itertools.product(*values)]

    def assistant(self, who, person):
        """Whole turns, in which the model calls each tool that it is offered, and asks or writes SQL for what is restricted."""
        offered = [
            (name, self.requests.of(each)[0]) for name, each in catalog().items() if each.agents is Agents.ALLOWED
        ]
        steps = [calls(name, **fields) for name, fields in offered]
        steps += [calls("ask_source", source="shop", question=question) for question in QUESTIONS]
        scripts = [
            [DECLINES, *steps[at : at + MOST_STEPS - 1], says("")] for at in range(0, len(steps), MOST_STEPS - 1)
        ]
        scripts += [[writes(sql=sql)] for sql in self.requests.values("sql")]
        for script in scripts:
            self.model.script = [*script, *_IDLE]
            self.look(who, "assistant", repr(person.ask(_UNREADABLE)))
            assert len(self.model.script) <= len(_IDLE), "the question did not reach the model"

    def settle(self, who):
        until(lambda: not self.brain.database.rows("SELECT FROM turns WHERE state = 'running'"), 60)
        self.look(who, "a prompt", self.model.prompts)
        self.model.requests.clear()

    def as_caller(self, who, caller):
        chats = caller.actor.may(Permission.CHAT)
        own = caller.person.ask("list products") if chats else None
        self.requests.owning(**{"turn_id": [own.turn_id], "conversation_id": [own.conversation_id]} if own else {})
        if chats:
            self.assistant(who, caller.person)
        self.operations(who, caller.surfaces, caller.actor, [Mode.QUERY])
        self.pages(who, caller, "GET")
        self.pages(who, caller, "POST")
        self.operations(who, caller.surfaces, caller.actor, [Mode.COMMAND, Mode.TASK], caller.come_back)
        self.settle(who)
        self.operations(who, {"invoke": caller.invoke}, caller.actor, [Mode.QUERY])  # did a write open anything?
        self.requests.owning()


def _shape(path):
    return re.sub(r"[0-9a-f-]{36}|\d+", "", path)


def _trespasses(recorded, theirs, caller):
    """What someone who manages nothing here wrote to another tenant, or to a stream that was another person's."""
    at = [each.envelope for each in recorded if each.envelope.actor == caller.actor.id]
    manages = caller.actor.may(Permission.MANAGE)
    return [each for each in at if each.tenant != caller.actor.tenant or (each.stream in theirs and not manages)]


def test_nobody_sees_or_changes_what_is_not_theirs_by_any_operation_on_any_surface(
    brain, logs, planted, address, model, mailbox, sso, new_database, monkeypatch
):
    model.native_tools, model.script = True, [*_IDLE]
    monkeypatch.setattr("ops.cli.session.opened", lambda: nullcontext(brain))
    servers = mailbox.settings | sso.settings | {"address": address, "public_address": address}
    servers["url"] = new_database("CREATE TABLE notes (id integer PRIMARY KEY)")
    sweep = Sweep(brain, model, planted, Requests(brain, servers))
    owners = {person.actor.id for person in planted.owners.values()}
    theirs = {each.envelope.stream for each in events(brain) if {each.envelope.actor, each.envelope.subject} & owners}

    def as_person(who, person):
        with closing(Caller(brain, address, person)) as caller:
            sweep.as_caller(who, caller)
            if person:
                assert _trespasses(events(brain), theirs, caller) == []

    def as_operator(who, tenant, modes):
        sweep.operations(who, {"cli": partial(command, tenant)}, Person(brain, tenant=tenant).actor, modes)
        sweep.settle(who)

    for who in ("agent", "colleague"):
        owner = planted.owners[who]
        sweep.operations(who, {"invoke": partial(invoked, brain, owner.actor)}, owner.actor, [Mode.QUERY])
    as_operator("operator", "default", [Mode.QUERY])
    as_person("stranger", None)
    as_person("other tenant's admin", planted.foreigner)
    as_operator("other tenant's operator", "other", list(Mode))
    for role, person in sorted(planted.callers.items(), key=lambda each: each[1].actor.may(Permission.MANAGE)):
        as_person(role, person)  # the admin is last, since they do change what the others go after

    kept = "".join([everything_stored(brain), repr(events(brain)), repr(logs), *map(str, mailbox.messages)])
    faults = [*sweep.leaks(), *sweep.faults]
    faults += [f"the {kind} was kept in clear" for kind, secret in planted.secrets.items() if secret in kept]
    faults += [f"the {kind} was logged" for kind, marker in MARKERS.items() if marker in repr(logs)]
    assert not faults, "\n".join(faults)

    assert {who: set(sweep.seen[who]) for who in ENTITLED} == ENTITLED
    assert catalog().keys() - sweep.valid == set(), "give these operations' fields values in tests/sweep/requests.py"
    assert sweep.tally["malformed"] < 0.1 * sweep.tally["well formed"]
    assert len(sweep.served) > 0.6 * len(catalog()), "most operations must succeed for someone"


def test_every_event_and_every_row_of_every_read_model_belongs_to_one_tenant(brain, planted):
    """Each tenant's events alone make exactly that tenant's rows, and there are no others."""
    sql, tenants = brain.database, ("default", "other")
    until(lambda: not sql.rows("SELECT FROM notifications WHERE mail_due IS NOT NULL"))
    following.catch_up(sql, brain.log)
    recorded = events(brain)
    tables = [row["tablename"] for row in sql.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'brain_reads'")]
    tables.remove("checkpoint")
    assert {each.envelope.tenant for each in recorded} == set(tenants)
    assert {row["tenant"] for table in tables for row in sql.rows(f"SELECT tenant FROM {table}")} == set(tenants)
    for tenant in tenants:
        with sql.transaction(keep=False) as alone:
            alone.execute("CREATE SCHEMA alone; SET LOCAL search_path = alone, public")
            alone.execute(";".join(each.tables for each in (*INLINE, *FOLLOWING)))
            alone.execute("DELETE FROM tenants WHERE tenant <> %s", tenant)
            project(alone, (*INLINE, *FOLLOWING), [each for each in recorded if each.envelope.tenant == tenant])
            for table in tables:
                live = alone.rows(f"SELECT * FROM brain_reads.{table} WHERE tenant = %s", tenant)
                assert sorted(map(repr, alone.rows(f"SELECT * FROM {table}"))) == sorted(map(repr, live)), table
