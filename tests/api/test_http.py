import json
import re

import httpx
import pytest

from api import streams
from api.openapi import served
from tests.commands.test_turns import TWO_READINGS
from tests.support.installation import Person, add_person
from tests.support.scripted import hangs


def stream_events(text):
    return [
        (int(number), name, json.loads(data))
        for number, name, data in re.findall(r"id: (\d+)\nevent: (\w+)\ndata: (.*)", text)
    ]


@pytest.fixture
def nobody(address):
    with httpx.Client(base_url=address, trust_env=False) as client:
        yield client


def test_ask_replies_with_the_fixed_fields_and_exact_decimals(shop, address):
    reply = shop.http(address).post("/api/v1/ask", json={"question": "freight in 2023"}).json()
    assert {"conversation_id", "turn_id", "status", "text", "tables", "citations"} <= reply.keys()
    assert {"source": "shop", "rows": [["30.00"]], "total_rows": 1}.items() <= reply["tables"][0].items()


def test_nothing_is_served_without_an_actor(nobody):
    paths = nobody.get("/api/v1/openapi.json").json()["paths"]
    assert {f"/api/v1/{operation.name}" for operation in served()} < paths.keys()
    for path, methods in paths.items():
        for headers in ({}, {"Authorization": "Bearer made-up"}):
            assert nobody.request(next(iter(methods)), path, headers=headers).status_code == 401, path
    assert {nobody.get(page).headers["location"] for page in ("/", "/account", "/chats/x", "/turns/x/export")} == {
        "/sign-in"
    }


@pytest.mark.parametrize(
    ("operation", "body", "status", "cause"),
    [
        ("ask", b"{not json", 400, "malformed"),
        ("ask", b"{}", 400, "`question`"),
        ("ask", b'{"question": 1}', 400, "Expected `str`"),
        ("ask", b'{"question": "a", "colour": 1}', 400, "unknown field"),
        ("ask", b'{"question": "a\\u0000"}', 400, "NUL"),
        ("ask", b'{"question": "\\ud800"}', 400, "not valid"),
        ("ask", b'{"question": "\xff"}', 400, "not valid"),
        ("ask", b'{"question": "  "}', 400, "empty"),
        ("ask", b'{"question": "%b"}' % (b"a" * 8001), 400, "8000"),
        ("ask", b'{"question": "a", "conversation_id": "none"}', 404, "no such conversation"),
        ("run_query", b'{"source": "shop", "sql": "DELETE FROM orders"}', 422, "single SELECT"),
        ("rebuild_read_models", b"{}", 403, "not allowed"),
        ("nonsense", b"{}", 404, "no operation"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_gets_a_problem_document_that_names_the_cause(shop, address, operation, body, status, cause):
    response = shop.http(address).post(f"/api/v1/{operation}", content=body)
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert cause in response.json()["detail"]


def test_a_write_is_seen_and_a_revoked_token_fails_on_the_very_next_request(admin, address):
    client = admin.http(address)
    token = client.post("/api/v1/create_token", json={"name": "mine"}).json()
    assert "mine" in [each["name"] for each in client.post("/api/v1/list_tokens").json()["items"]]
    other = Person(admin.brain, token["secret"]).http(address)
    assert other.post("/api/v1/get_profile").status_code == 200
    client.post("/api/v1/revoke_token", json={"id": token["id"]})
    assert other.post("/api/v1/get_profile").status_code == 401


def test_a_stream_is_unbuffered_and_resumes_by_event_id(shop, address, brain):
    client = shop.http(address)
    path = f"/api/v1/turns/{client.post('/api/v1/start_turn', json={'question': 'revenue by category'}).json()['turn_id']}/events"
    response = client.get(path)
    whole = stream_events(response.text)
    assert response.headers["x-accel-buffering"] == "no"
    assert list(dict.fromkeys(name for _, name, _ in whole)) == ["progress", "table", "text", "done"]
    assert "".join(data["text"] for _, name, data in whole if name == "text") == whole[-1][2]["text"]
    for cut in range(len(whole)):
        assert stream_events(client.get(path, headers={"Last-Event-ID": str(whole[cut][0])}).text) == whole[cut + 1 :]
    assert add_person(brain, "other@example.com", "admin").http(address).get(path).status_code == 404


def test_a_quiet_stream_sends_heartbeats_and_its_turn_outlives_the_connection(
    admin, address, model, new_sqlite, monkeypatch
):
    monkeypatch.setattr(streams, "HEARTBEAT_SECONDS", 0.05)
    admin.do("add_source", name="parcels", url=new_sqlite(TWO_READINGS), approve=True)
    model.script = [hangs()]
    turn_id = admin.do("start_turn", question="total weight").turn_id
    with admin.http(address).stream("GET", f"/api/v1/turns/{turn_id}/events") as response:
        assert ": heartbeat" in response.iter_lines()
    assert admin.do("get_turn", turn_id=turn_id).status is None


def test_there_is_no_password_until_one_is_chosen_and_a_session_needs_its_csrf_token(admin, nobody):
    form = {"email": admin.email, "password": "a long password"}
    assert {
        nobody.post("/sign-in", data=form | {"password": each}).status_code for each in ("", "admin", form["password"])
    } == {401}
    admin.do("set_password", password=form["password"])
    assert nobody.post("/sign-in", data=form, headers={"Origin": "https://elsewhere.example"}).status_code == 403
    cookie = nobody.post("/sign-in", data=form).headers["set-cookie"]
    assert ("HttpOnly" in cookie, "SameSite=lax" in cookie) == (True, True)
    csrf = re.search(r'name="csrf" content="(.*?)"', nobody.get("/").text)[1]
    assert nobody.post("/do/sign_out").status_code == nobody.post("/api/v1/sign_out").status_code == 403
    assert nobody.post("/do/sign_out", headers={"X-CSRF-Token": csrf}).status_code == 204
    assert nobody.get("/").status_code == 303


def test_a_sign_in_link_works_once(admin, brain, nobody):
    link = f"/sign-in/{Person(brain).do('create_sign_in_link', email=admin.email).secret}"
    assert [nobody.get(link).status_code for _ in range(2)] == [303, 401]
