"""Two tenants, with a marker planted in each kind of thing that someone may not see."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from commands.call import Call
from commands.notifications import notify
from domain.access.actor import Role, operator
from domain.sources import trust
from tests.conftest import DEFINITIONS, SHOP
from tests.support import mailbox, provider
from tests.support.installation import Person, add_person
from tests.support.trust import PASSED
from tests.support.visiting import App

MARKERS = {
    "filtered row": "Rowmark",
    "hidden column": "Columnmark",
    "hidden column's name": "namemark",
    "ungranted table": "Tablemark",
    "member's chat": "Chatmark",
    "member's chat on restricted data": "Financemark",
    "staff's chat": "Staffmark",
    "notification": "Inboxmark",
    "schedule": "Schedulemark",
    "first tenant": "Homemark",
    "other tenant": "Abroadmark",
}
TYPED = "typed-marker-4d8s1"
_PASSWORD = "password-marker-2h7q5"
_DATA = """
ALTER TABLE products ADD COLUMN namemark text;
UPDATE products SET namemark = 'Quince Columnmark';
UPDATE products SET name = 'Homemark Tea' WHERE product_id = 1;
UPDATE customers SET name = 'Zanzibar Rowmark' WHERE customer_id = 2;
UPDATE suppliers SET name = 'Fernhill Tablemark' WHERE supplier_id = 1;
"""
_ABROAD = "CREATE TABLE customers (id integer PRIMARY KEY, name text); INSERT INTO customers VALUES (1, 'Abroadmark')"
_LIMITS = {
    "tables": ["agents", "customers", "orders", "order_lines", "products"],
    "hidden_columns": ["products.namemark"],
    "row_filters": {"customers": "country = user.country"},
}


@dataclass
class Planted:
    """`callers` has one person of each role. `owners` are those whose things the callers go after."""

    callers: dict[str, Person]
    foreigner: Person
    owners: dict[str, Person]
    secrets: dict[str, str]


def plant(brain, new_database, mail, sso):
    callers = {role.value: add_person(brain, f"{role}@example.com", role) for role in Role}
    owners = {
        name: add_person(brain, f"{name}@example.com", role, name=f"{name} Homemark")
        for name, role in (("agent", "member"), ("finance", "member"), ("colleague", "staff"))
    }
    admin = callers["admin"]
    admin.do("add_source", name="shop", url=new_database(SHOP + _DATA), definitions=DEFINITIONS, approve=True)
    admin.do("set_mail_server", **mail.settings)
    admin.do("set_sso_provider", **sso.settings)
    _grant(admin, callers, owners)
    secrets = {"SMTP password": mailbox.PASSWORD, "client secret": provider.CLIENT_SECRET, "typed secret": TYPED}
    planted = Planted(callers, _abroad(brain, new_database), owners, secrets | _live(brain, owners))
    for source in brain.database.rows("SELECT tenant, id FROM sources"):
        _trust_the_model(Call(brain, operator(source["tenant"])), source["id"])
    return planted


def _trust_the_model(call, source_id):
    call.write(lambda unit: unit.append(trust.STREAM, source_id, [trust.ModelBenched("scripted", PASSED, PASSED)]))


def _grant(admin, callers, owners):
    admin.do("create_group", name="Sales")
    admin.do("grant_source", group="Sales", source="shop", **_LIMITS)
    for person in (*callers.values(), owners["agent"], owners["colleague"]):
        admin.do("add_member", group="Sales", email=person.email)
        admin.do("set_attribute", email=person.email, name="country", values=["France"])
    for person in callers.values():
        admin.do("grant_access", email=person.email, kind="history")
    workspace, expires = admin.do("set_workspace", name="All", sources=["shop"]), datetime.now(UTC) + timedelta(days=3)
    admin.do("grant_access", email=owners["finance"].email, kind="workspace", resource=workspace.id, expires=expires)


def _live(brain, owners):
    """The owners use the product. Gives their secrets."""
    for name, question, marker in (
        ("agent", "revenue by customer", "Chatmark"),
        ("finance", "revenue by customer", "Financemark"),
        ("colleague", "revenue by product", "Staffmark"),
    ):
        turn = owners[name].ask(question)
        owners[name].do("rename_conversation", conversation_id=turn.conversation_id, title=marker)
        owners[name].do("vote", turn_id=turn.turn_id, up=False, correction=marker)
    agent = owners["agent"]
    agent.do("create_schedule", question="Schedulemark", cron="0 8 1 1 *")
    Call(brain, agent.actor).write(lambda unit: notify(unit, unit.actor.id, "{text}", text="Inboxmark"))
    agent.do("set_password", password=_PASSWORD)
    app = App(agent)
    return {
        "password": _PASSWORD,
        "password hash": "$argon2",
        "TOTP seed": app.seed,
        "recovery code": app.recovery_codes[0],
        "token": agent.token,
    }


def _abroad(brain, new_database):
    """It uses the first tenant's names wherever it can."""
    foreigner = add_person(brain, "admin@example.com", "admin", "other", name="Abroadmark")
    Person(brain, tenant="other").do("add_source", name="shop", url=new_database(_ABROAD), approve=True)
    foreigner.do("create_group", name="Sales")
    foreigner.do("grant_access", email=foreigner.email, kind="history")
    member = add_person(brain, "abroad@example.com", "member", "other", name="Abroadmark")
    foreigner.do("grant_source", email=member.email, source="shop")
    member.ask("list customers")
    return foreigner
