"""A real server on a loopback port, over a small registry of made-up people."""

import os
import shutil
import socket
import threading
import time
from contextlib import closing
from dataclasses import dataclass, field
from html.parser import HTMLParser

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

import samepatient as sp
from samepatient._native import ConsoleQueries
from samepatient.server.access import Access
from samepatient.server.address import Address
from samepatient.server.app import create_app

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

LARKSPUR = {"street": "418 Larkspur Ave", "city": "Somerville", "state": "MA", "postal_code": "02143"}
QUARRY = {"street": "77 Quarry Rd", "city": "Lowell", "state": "MA", "postal_code": "01852", "phone": "978-311-0429"}
NGUYEN = {"family": "Nguyen", "birth_date": "1984-03-11", "sex": "F", "ssn": "529-41-7736", **LARKSPUR}
BROOKS = {"family": "Brooks", "birth_date": "2016-08-02", "sex": "M", **QUARRY}
MARKUP = {"family": "Okonkwo", "birth_date": "1971-12-19", "sex": "F", "phone": "413-208-5561"}
RECORDS = [
    {"source": "clinic", "id": "C-100481", "mrn": "7730915", "given": "Cathy", "phone": "617-402-7718", **NGUYEN},
    {"source": "lab", "id": "L-552207", "given": "Kathy", "phone": "(617) 402-7718", **NGUYEN},
    {"source": "clinic", "id": "C-100512", "given": "Jayden", **BROOKS},
    {"source": "clinic", "id": "C-100513", "given": "Kayden", **BROOKS},
    {"source": "clinic", "id": "C-100640", "given": "<img src=x onerror=alert(1)>Ada", **MARKUP},
    {"source": "ward", "id": "W-900077", "given": "<img src=x onerror=alert(1)>Ada", **MARKUP},
    {"source": "lab", "id": "L-552300", "given": "Tomasz", "family": "Wielgosz", "birth_date": "1959-06-30"},
]


class FormParser(HTMLParser):
    """The action and the named inputs of each form of a page."""

    def __init__(self, html):
        super().__init__()
        self.forms = {}
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "form":
            self.fields = self.forms.setdefault(attrs.get("action"), {})
        elif tag == "input" and "name" in attrs and "form" not in attrs:
            self.fields.setdefault(attrs["name"], []).append(attrs.get("value", ""))


@dataclass
class Clock:
    """The real time, plus an offset that a test advances."""

    offset: float = 0

    def __call__(self):
        return time.time() + self.offset


@dataclass
class Server:
    path: object
    registry: sp.Registry
    access: Access
    address: Address
    port: int = 0
    keys: dict = field(default_factory=dict)
    clients: list = field(default_factory=list)

    def start(self, **tls):
        """Serves a new application, on the same port as before."""
        app = create_app(self.registry, self.access, self.address)
        self.uvicorn = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none", **tls))
        listener = socket.create_server(("127.0.0.1", self.port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.thread = threading.Thread(target=self.uvicorn.run, args=([listener],))
        self.thread.start()
        while self.thread.is_alive() and not self.uvicorn.started:
            time.sleep(0.005)

    def stop(self):
        while self.clients:
            self.clients.pop().close()
        self.uvicorn.should_exit = True
        self.thread.join()

    def create_client(self, name=None):
        headers = {"authorization": f"Bearer {self.keys[name]}"} if name else {}
        self.clients.append(httpx.Client(base_url=self.url, headers=headers, trust_env=False, verify=False))
        return self.clients[-1]

    def find_entry(self, record_id):
        """The open queue entry about a record."""
        entries = self.registry.queue_page()["entries"]
        return next(one["entry"] for one in entries if record_id in (one["left"]["id"], one["right"]["id"]))

    def list_looks(self, patient_id):
        """The looks at the records that a patient has today."""
        with self.registry.reading() as engine:
            records = ConsoleQueries(engine).get_patient_references(patient_id, False)
        return self.access.list_looks(records=records, limit=10_000)

    @staticmethod
    def parse_form(response, action):
        """What a browser would send for this form of the page."""
        return FormParser(response.text).forms[action]


@pytest.fixture
def address():
    return Address(origins=["https://desk.example.org"])


@pytest.fixture
def server(tmp_path, address):
    path = tmp_path / "mpi.db"
    with sp.Registry(path, actor="nightly") as registry, closing(Access(path, clock=Clock())) as access:
        for record in RECORDS:
            registry.feed(record)
        users = [
            ("maria", "steward", None),
            ("omar", "steward", None),
            ("desk", "reader", None),
            ("kiosk-1", "desk", None),
            ("priya", "auditor", None),
            ("lab-feed", "source", "lab"),
            ("red-feed", "source", "urn:oid:1.2.3.1"),
            ("blue-feed", "source", "urn:oid:1.2.3.2"),
        ]
        server = Server(path, registry, access, address)
        for name, role, source in users:
            access.add_user(name, [role], source=source, by="test")
            server.keys[name] = access.issue_key(name, by="test")
        server.start()
        yield server
        server.stop()


@pytest.fixture(scope="module")
def browser():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert chromium, "Install Chromium, or set CHROMIUM to its path."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def user_name():
    return "maria"


@pytest.fixture
def page(browser, server, user_name):
    """A page that has followed a sign-in link. It fails the test on a script error, a dialog or an outside request."""
    errors = []
    with browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 860}) as context:
        context.set_default_timeout(60_000)
        expect.set_options(timeout=30_000)
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(server.url) or errors.append(request.url))
        page.goto(f"/sign-in#{server.access.issue_code(user_name, by='test')}", wait_until="commit")
        page.wait_for_url(lambda url: "/sign-in" not in url)
        yield page
    assert errors == []
