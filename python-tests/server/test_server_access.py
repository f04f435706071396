"""Users, credentials, the access file, and the commands around them."""

import json
import signal
import sqlite3
import ssl
import subprocess
import sys
from contextlib import closing

import httpx
import pytest

import samepatient as sp
from samepatient.cli import main
from samepatient.server import rate_limit
from samepatient.server.access import CODE_SECONDS, IDLE_SECONDS, SESSION_SECONDS, Access


@pytest.fixture
def now():
    return [1_000_000.0]


@pytest.fixture
def access(tmp_path, now):
    with closing(Access(tmp_path / "mpi.db", clock=lambda: now[0])) as access:
        access.add_user("maria", ["steward"], by="test")
        yield access


def test_a_link_works_once_and_expires(access, now):
    code = access.issue_code("maria", by="test")
    assert access.authenticate("key", code) is None
    assert access.authenticate("session", access.sign_in(code)).name == "maria"
    assert access.sign_in(code) is None
    code = access.issue_code("maria", by="test")
    now[0] += CODE_SECONDS + 1
    assert access.sign_in(code) is None


def test_a_session_ends_at_the_idle_timeout_and_at_its_maximum_lifetime(access, now):
    key = access.issue_key("maria", by="test")
    idle, busy, start = access.sign_in(key), access.sign_in(key), now[0]
    while access.authenticate("session", busy):
        now[0] += IDLE_SECONDS - 1
        assert now[0] - start < IDLE_SECONDS or access.authenticate("session", idle) is None
    assert SESSION_SECONDS <= now[0] - start < SESSION_SECONDS + IDLE_SECONDS


def test_the_file_is_private_append_only_and_holds_no_secret(access):
    key = access.issue_key("maria", by="test")
    for file in access.path.parent.iterdir():
        assert file.stat().st_mode & 0o077 == 0
        assert key.encode() not in file.read_bytes()
    with closing(sqlite3.connect(access.path)) as other, pytest.raises(sqlite3.IntegrityError):
        other.execute("DELETE FROM looks")


def test_the_server_refuses_expired_links_and_sessions(server):
    clock, browser, origin = server.access.clock, server.create_client(), {"origin": server.url}
    code = server.access.issue_code("maria", by="test")
    clock.offset += CODE_SECONDS + 1
    assert browser.post("/sign-in", data={"secret": code}).status_code == 401
    assert browser.post("/sign-in", data={"secret": server.access.issue_code("maria", by="test")}).status_code == 303

    path = f"/pairs/{server.find_entry('C-100481')}"
    clock.offset += IDLE_SECONDS - 60
    form = server.parse_form(browser.get(path), path) | {"choice": "same"}
    clock.offset += IDLE_SECONDS + 1
    response = browser.post(path, data=form, headers=origin)
    assert (response.status_code, "nothing was changed" in response.text) == (401, True)
    assert server.registry.audit_page(actor="maria") == []


def test_sign_in_over_tls_sets_a_secure_cookie(server, tmp_path):
    certificate, key = tmp_path / "chain.pem", tmp_path / "key.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *options.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    context = ssl.create_default_context(cafile=certificate)
    server.stop()
    server.start(ssl_certfile=certificate, ssl_keyfile=key)
    with httpx.Client(base_url=server.url, verify=context, trust_env=False, headers={"origin": server.url}) as browser:
        response = browser.post("/sign-in", data={"secret": server.access.issue_code("maria", by="test")})
        assert {"httponly", "secure", "samesite=strict"} <= set(response.headers["set-cookie"].lower().split("; "))
        assert "Review queue" in browser.get("/").text
        assert browser.post("/search", data={"text": "Nguyen"}).status_code == 303


def test_a_desk_key_needs_a_query_that_identifies_someone(server):
    desk, name = server.create_client("kiosk-1"), {"given": "Cathy", "family": "Nguyen"}
    for query in (name, {"birth_date": "1984-03-11"}, name | {"birth_date": "1984"}):
        answer = desk.post("/lookup", json=query).json()
        assert (answer["status"], answer["matches"]) == ("too_little", [])
    answer = desk.post("/lookup", json=name | {"birth_date": "1984-03-11"}).json()
    assert answer["status"] == "matches"
    assert "records" not in answer
    assert server.list_looks(answer["matches"][0]["id"])[0].user == "kiosk-1"


def test_a_desk_key_is_rate_limited_and_a_reader_is_not(server, monkeypatch):
    monkeypatch.setattr(rate_limit, "BURST_REQUESTS", 3)
    monkeypatch.setattr(rate_limit, "REQUESTS_PER_SECOND", 0.001)
    desk, reader, origin = (
        server.create_client("kiosk-1"),
        server.create_client("desk"),
        {"origin": "https://desk.example.org"},
    )
    responses = [desk.post("/lookup", json={}, headers=origin) for _ in range(4)]
    assert [response.status_code for response in responses] == [200, 200, 200, 429]
    assert responses[-1].headers["retry-after"] == "1"
    assert responses[-1].headers["access-control-allow-origin"] == origin["origin"]
    assert {reader.post("/lookup", json={}).status_code for _ in range(5)} == {200}
    server.access.clock.offset += 1000
    assert [desk.post("/lookup", json={}).status_code for _ in range(2)] == [200, 429]


@pytest.mark.parametrize("kind", ["damaged", "unsupported_version"])
def test_a_damaged_or_newer_file_is_refused_and_left_alone(tmp_path, kind):
    file = tmp_path / "mpi.db.access"
    if kind == "damaged":
        file.write_bytes(b"not a database" * 100)
    else:
        with closing(sqlite3.connect(file)) as newer:
            newer.execute("PRAGMA user_version = 3")
    before = file.read_bytes()
    with pytest.raises(sp.Error) as refusal:
        Access(tmp_path / "mpi.db")
    assert (refusal.value.kind, file.read_bytes()) == (kind, before)


def test_user_commands_take_effect_on_a_running_server(server, capsys):
    def run_users_command(action, *arguments):
        assert main(["users", action, str(server.path), *arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    def get_status(key):
        return server.create_client().post("/lookup", json={}, headers={"authorization": f"Bearer {key}"}).status_code

    first = run_users_command("add", "kiosk", "--role", "reader", "--role", "source", "--source", "kiosk")["key"]
    assert {"name": "kiosk", "roles": ["reader", "source"], "source": "kiosk"} in run_users_command("list")
    assert get_status(first) == 200
    second = run_users_command("key", "kiosk")["key"]
    assert (get_status(first), get_status(second)) == (401, 200)
    run_users_command("remove", "kiosk")
    assert get_status(second) == 401
    page, _, code = run_users_command("link", "maria", "--url", server.url)["sign_in"].partition("#")
    assert server.create_client().post(page, data={"secret": code}).status_code == 303


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["add", "x"], "roles"),
        (["add", "x", "--role", "source"], "go together"),
        (["add", "MARIA", "--role", "reader"], "already"),
        (["add", "a\nb", "--role", "reader"], "name"),
        (["link", "desk"], "Only stewards and auditors"),
        (["remove", "nobody"], "no user"),
        (["key"], "needs a user's name"),
    ],
)
def test_user_command_errors_name_their_cause(server, capsys, arguments, advice):
    assert main(["users", arguments[0], str(server.path), *arguments[1:]]) != 0
    assert advice in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--host", "0.0.0.0"], "in the clear"),
        (["--allow-origin", "*"], "not an origin"),
        (["--allow-host", "*"], "not a host name"),
        (["--url", "https://example.org/mpi"], "no path"),
        (["--certificate", "missing.pem"], "certificate"),
    ],
)
def test_unsafe_settings_are_refused_before_any_file_is_created(tmp_path, capsys, arguments, advice):
    assert main(["serve", str(tmp_path / "mpi.db"), *arguments]) != 0
    assert advice in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_port_in_use_is_named(server, tmp_path, capsys):
    assert main(["serve", str(tmp_path / "other.db"), "--port", server.url.rpartition(":")[2]]) != 0
    assert "--port" in capsys.readouterr().err


def test_only_starts_before_the_first_sign_in_print_a_link(tmp_path):
    command = [sys.executable, "-m", "samepatient", "serve", str(tmp_path / "mpi.db"), "--port", "0", "--json"]
    for is_first in (True, False):
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                started = json.loads(process.stdout.readline())
                assert started["url"].startswith("http://127.0.0.1:")
                assert (started["sign_in"] is not None) == is_first
                with httpx.Client(base_url=started["url"], trust_env=False, follow_redirects=True) as browser:
                    assert browser.get("/fhir/Patient/$ihe-pix?sourceIdentifier=lab|552207").status_code == 401
                    if is_first:
                        code = started["sign_in"].partition("#")[2]
                        assert "No pair is waiting" in browser.post("/sign-in", data={"secret": code}).text
            finally:
                process.send_signal(signal.SIGINT)
            log = process.communicate()[1]
        assert process.returncode == 0
        assert "GET /fhir/Patient/$ihe-pix 401" in log
        assert "552207" not in log
        assert "Traceback" not in log
