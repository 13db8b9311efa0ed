"""Requests for any operation, made from the names and types of its fields."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

from msgspec import inspect

from commands.fields import field_types
from tests.support.installation import events, today
from tests.sweep.planted import TYPED

QUESTIONS = [
    "revenue by customer",
    "revenue of Zanzibar",
    "list products",
    "list suppliers",
    "revenue of Fernhill",
    "revenue of Quince",
]
_KNOWN = {
    "question": QUESTIONS,
    "sql": [
        "SELECT * FROM customers", "SELECT * FROM products", "SELECT * FROM suppliers", "SELECT p FROM products p",
        "SELECT name::integer FROM customers WHERE customer_id = 2", "SELECT * FROM brain_vault.secrets",
    ],
    "search": ["mark"],
    "email": ["agent@example.com", "colleague@example.com", "abroad@example.com"],
    "to": ["agent@example.com"],
    "source": ["shop"],
    "sources": [["shop"]],
    "name": ["sweep", "shop"],
    "group": ["Sales"],
    "limit": [100],
    "cursor": ["0"],
    "cron": ["0 8 1 1 *"],
    "time_zone": ["UTC"],
    "format": ["csv"],
    "stream": ["turn/", "conversation/", "source/", "inbox/", "schedule/", "user/", "credential/", "company/"],
    "version": [2],
    "table": ["products"],
    "column": ["category"],
    "part": ["measure"],
    "formula": ["SUM(orders.freight)"],
    "phrase": ["takings"],
    "means": ["revenue", "Zanzibar"],
    **{name: [TYPED] for name in ("password", "current_password", "secret", "code")},
}  # fmt: skip


class Requests:
    """`servers` are settings that name the test's own servers. They are always sent, so no default leads elsewhere."""

    def __init__(self, brain, servers):
        self._servers = servers
        self._ids = defaultdict(list)
        for tenant, stream in dict.fromkeys((each.envelope.tenant, each.envelope.stream) for each in events(brain)):
            kind, _, subject = stream.partition("/")
            self._ids[tenant, kind].append(subject)
        self._own = {}

    def owning(self, **ids):
        """Add the caller's own things, which may hold more than they should."""
        self._own = ids

    def values(self, name, kind=None):
        """`turn_id` takes the id of every turn in either tenant; a bare `id` takes the latest of every kind of thing."""
        if name == "id" or name.endswith("_id"):
            named = [each for (_, of), ids in self._ids.items() if f"{of}_id" == name for each in ids]
            latest = dict.fromkeys(each for ids in self._ids.values() for each in ids[-2:])
            return [*(named or latest), *self._own.get(name, ())]
        is_index = name == "table" and isinstance(kind, inspect.IntType)
        return _KNOWN[name] if name in _KNOWN and not is_index else _of_type(kind)

    def of(self, operation):
        """The required fields with each of their values, and then each optional field with each of its own."""
        types = field_types(operation.input)
        required = {field.name for field in inspect.type_info(operation.input).fields if field.required}
        fixed = {name: self._servers[name] for name in types.keys() & self._servers.keys()}
        if "host" not in fixed:
            fixed.pop("password", None)
        values = {name: self.values(name, kind) for name, kind in types.items() if name not in fixed}
        needed = {name: each for name, each in values.items() if name in required}
        count = max(map(len, needed.values()), default=1)
        bare = [fixed | {name: each[at % len(each)] for name, each in needed.items()} for at in range(count)]
        return bare + [bare[0] | {name: value} for name, each in values.items() if name not in needed for value in each]


def _of_type(kind):
    match kind:
        case inspect.LiteralType(values=values):
            return list(values[-3:])
        case inspect.EnumType(cls=members):
            return [next(iter(members)).value]
        case inspect.BoolType():
            return [True]
        case inspect.IntType() | inspect.FloatType() | inspect.DecimalType():
            return [getattr(kind, "ge", None) or 0]
        case inspect.DateType():
            return [today().isoformat()]
        case inspect.DateTimeType():
            return [(datetime.now(UTC) + timedelta(days=1)).isoformat()]
        case inspect.CollectionType(item_type=item):
            return [_of_type(item)]
        case inspect.DictType():
            return [{}]
        case inspect.StructType(fields=fields):
            return [{field.name: _of_type(field.type)[0] for field in fields if field.required}]
        case inspect.UnionType(types=[first, *_]) | inspect.Metadata(type=first):
            return _of_type(first)
    return ["sweep"]
