"""The console's pages and forms, over HTTP."""

import json
import re
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import samepatient as sp
from samepatient._native import ConsoleQueries
from samepatient.server.display import LINES, compare_lines, mark_differences, normalize_birth_date

SECRETS = ("529-41-7736", "529417736", "7730915", "C-100481", "L-552207")


def prepare_decision(server, name, entry, choice):
    steward, path = server.create_client(name), f"/pairs/{entry}"
    form = server.parse_form(steward.get(path), path) | {"choice": choice}
    return lambda: steward.post(path, data=form, follow_redirects=True)


def get_nguyen_ids(server):
    return server.registry.patient_of("clinic", "C-100481"), server.registry.patient_of("lab", "L-552207")


def test_the_second_steward_on_a_pair_overwrites_nothing(server):
    entry = server.find_entry("C-100481")
    link, hold_apart = (
        prepare_decision(server, "maria", entry, "same"),
        prepare_decision(server, "omar", entry, "apart"),
    )
    assert f"Linked pair {entry}" in link().text
    assert "Your decision was not saved" in hold_apart().text
    assert len(set(get_nguyen_ids(server))) == 1
    assert server.registry.audit_page(actor="omar") == []


def test_a_pair_that_changed_since_it_was_shown_is_not_decided(server):
    link = prepare_decision(server, "maria", server.find_entry("C-100481"), "same")
    record = server.registry.versions("lab", "L-552207")[-1]["record"]
    server.registry.feed(record | {"source": "lab", "id": "L-552207", "middle": "Rose"})
    assert "Your decision was not saved" in link().text
    assert len(set(get_nguyen_ids(server))) == 2


def test_two_stewards_are_assigned_different_pairs(server):
    first, second = (
        server.create_client(name).get("/next", follow_redirects=True).url.path for name in ("maria", "omar")
    )
    assert first != second
    assert "maria opened this pair just now" in server.create_client("omar").get(first).text


def test_the_queue_is_best_first_and_filters(server):
    def list_entries(**filters):
        page = server.create_client("maria").get("/", params=filters).text
        return [int(entry) for entry in re.findall(r'aria-label="Pair (\d+)"', page)]

    assert list_entries() == [review["entry"] for review in server.registry.queue_page()["entries"]]
    assert list_entries(conflict="twin_names") == [server.find_entry("C-100512")]
    assert list_entries(source="ward") == [server.find_entry("W-900077")]
    assert server.find_entry("C-100481") in list_entries(grade="certain")
    assert server.find_entry("C-100512") not in list_entries(grade="certain")


def test_identifiers_are_masked_until_an_audited_reveal(server):
    maria, entry, patient = server.create_client("maria"), server.find_entry("C-100481"), get_nguyen_ids(server)[0]
    maria.post("/search", data={"text": "Cathy Nguyen"})
    for path in ("/", f"/pairs/{entry}", f"/patients/{patient}", "/search", "/audit", "/audit/looks"):
        page = maria.get(path)
        assert page.status_code == 200
        assert not [secret for secret in SECRETS if secret in page.text], path
    assert not [look for look in server.access.list_looks() if "revealed" in look.action]

    for path in (f"/pairs/{entry}", f"/patients/{patient}"):
        assert "529-41-7736" in maria.post(f"{path}/reveal", follow_redirects=True).text
        assert "529-41-7736" not in maria.get(path).text
        look = server.list_looks(patient)[1]
        assert (look.user, look.action.split()[0]) == ("maria", "revealed")


def test_other_columns_of_a_loaded_file_are_never_shown(server):
    person = {"given": "Ilse", "family": "Brandvold", "birth_date": "1948-02-27", "diagnosis": "sarcoidosis"}
    server.registry.load([{"id": "1", **person}, {"id": "2", **person}], source="rehab")
    maria, patient = server.create_client("maria"), server.registry.patient_of("rehab", "1")
    pages = [
        maria.post(f"{path}/reveal", follow_redirects=True)
        for path in (f"/patients/{patient}", f"/pairs/{server.find_entry('1')}")
    ]
    for page in [
        *pages,
        maria.get("/"),
        maria.get(f"/fhir/Patient/{patient}"),
        maria.post("/lookup", json={"family": "Brandvold", "given": "Ilse", "birth_date": "1948-02-27"}),
    ]:
        assert "Brandvold" in page.text
        assert "sarcoidosis" not in page.text


def test_merge_split_and_undo_from_the_patient_page(server):
    maria, (cathy, kathy) = server.create_client("maria"), get_nguyen_ids(server)
    compared = maria.post(f"/patients/{cathy}/compare", data={"other": kathy}, follow_redirects=True)
    form = server.parse_form(compared, f"/patients/{cathy}/merge")
    assert maria.post(f"/patients/{cathy}/merge", data=form, follow_redirects=True).text.count("Give a reason") == 1
    merged = maria.post(f"/patients/{cathy}/merge", data=form | {"reason": "Seen in person"}, follow_redirects=True)
    assert get_nguyen_ids(server) == (cathy, cathy)
    assert "Seen in person" in merged.text
    assert "was merged into this one" in maria.get(f"/patients/{kathy}").text

    form = server.parse_form(merged, f"/patients/{cathy}/split") | {"reason": "Her cousin"}
    assert "leave at least one" in maria.post(f"/patients/{cathy}/split", data=form, follow_redirects=True).text
    form["record"] = form["record"][1:]
    maria.post(f"/patients/{cathy}/split", data=form)
    assert len(set(get_nguyen_ids(server))) == 2
    assert (
        "changed after the page was shown"
        in maria.post(f"/patients/{cathy}/split", data=form, follow_redirects=True).text
    )

    split = next(event for event in server.registry.audit_page(actor="maria") if event["reason"] == "Her cousin")
    undo = f"/audit/{split['event']}/undo"
    form = server.parse_form(maria.get(undo), undo)
    assert "Give a reason" in maria.post(undo, data=form, follow_redirects=True).text
    form["reason"] = "Not her cousin"
    assert "Undone" in maria.post(undo, data=form, follow_redirects=True).text
    assert get_nguyen_ids(server) == (cathy, cathy)
    assert "Nothing was undone" in maria.post(undo, data=form, follow_redirects=True).text


def test_a_patients_looks_include_those_under_a_merged_away_id(server):
    cathy, kathy = get_nguyen_ids(server)
    server.create_client("desk").get(f"/fhir/Patient/{kathy}")
    server.registry.merge(cathy, kathy, reason="Same person")
    assert "<td>desk</td>" in server.create_client("maria").get("/audit/looks", params={"patient": cathy}).text


def test_every_page_opens_for_a_registry_with_many_event_kinds(server):
    registry, maria = server.registry, server.create_client("maria")
    registry.configure(master_sources=["clinic"])
    registry.feed({"source": "lab", "id": "L-552300", "full_name": "Haddad, Noor", "birth_date": "1991-07-19"})
    several = {"given": ["Ana", "Anita"], "family": "Soto", "phone": ["413-208-5561", "413-208-9000"]}
    for number in "12":
        registry.feed({"source": "a&b", "id": number, "identifiers": [{"system": "plan", "value": "M4471"}], **several})
    registry.feed({"source": "a&b", "id": "3"})
    registry.replace("a&b", "2", "1")
    registry.remove("ward", "W-900077")
    registry.undo(registry.accept_certain())
    assert "Accept new version" in maria.get(f"/pairs/{server.find_entry('L-552300')}").text
    assert "Only their source can join them" in maria.get(f"/pairs/{server.find_entry('C-100512')}").text

    unvisited, visited = ["/", "/audit", "/dashboard"], set()
    while unvisited:
        if (path := unvisited.pop()) not in visited:
            visited.add(path)
            page = maria.get(path, follow_redirects=True)
            assert page.status_code == 200, path
            unvisited += re.findall(r'href="(/(?:pairs|patients)/\w+|/audit/\d+/undo)', page.text)
    assert len(visited) > 12


def test_nothing_is_shown_when_the_look_cannot_be_recorded(server):
    server.access._db.execute("DROP TABLE shown_records")
    response = server.create_client("maria").get(f"/patients/{get_nguyen_ids(server)[0]}")
    assert (response.status_code, "Nguyen" in response.text) == (500, False)


def test_invalid_urls_get_an_error_page(server):
    maria = server.create_client("maria")
    cases = {"/pairs/999": 404, "/pairs/x": 400, "/patients/x": 404, "/?after=-1": 400, "/?grade=x": 400, "/x": 404}
    assert {path: maria.get(path).status_code for path in cases} == cases


def test_only_real_differences_are_marked():
    left = {"given": "Cathy", "family": "Pruitt Jr", "phone": "617-402-7718", "street": "4 Elm Ave", "sex": "unknown"}
    right = {"given": "KATHY", "family": "Pruitt", "phone": "(617) 4027718", "street": "4 Elm Avenue", "sex": "unknown"}
    rows = {row.label: row for row in compare_lines(left, right)}
    assert rows["Given name"].left == [("C", True), ("athy", False)]
    assert {label: row.agreement for label, row in rows.items()} == {
        "Given name": "differs",
        "Family name": "differs",
        "Sex": "unknown",
        "Address": "same",
        "Phone": "same",
    }


def test_addresses_are_shown_whole_and_entries_of_identifiers_never():
    record = {
        "street": ["4 Elm Ave", "9 Alder Ct"],
        "city": ["Salem", "Lowell"],
        "address_entries": json.dumps({"use": "former", "street": "9 Alder Ct", "city": "Lowell"}),
        "identifier_entries": json.dumps({"use": "former", "ssn": "529-41-7736"}),
    }
    texts = {line.label: text for line in LINES if (text := line.format(record))}
    assert texts == {"Address": "4 Elm Ave, Salem", "Former addresses": "9 Alder Ct, Lowell"}


def test_dates_are_compared_as_their_sources_meant_them():
    def get_agreement(left, right):
        return compare_lines(*(normalize_birth_date({"birth_date": date}, order) for date, order in (left, right)))[
            0
        ].agreement

    assert get_agreement(("03/04/1984", None), ("04/03/1984", None)) == "differs"
    assert get_agreement(("03/04/1984", "dmy"), ("03/04/1984", "mdy")) == "differs"
    assert get_agreement(("03/04/1984", "dmy"), ("1984-04-03", None)) == "same"


def is_write_locked(path):
    with closing(sqlite3.connect(path, timeout=0)) as connection:
        try:
            connection.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def test_link_all_racing_a_load_links_only_the_pairs_that_were_shown(server):
    registry, maria = server.registry, server.create_client("maria")
    # A first load would train the model, which changes every queued pair.
    registry.load([{"id": "1", "given": "Ilse", "family": "Brandvold"}], source="rehab", model=sp.Model.default())
    form = server.parse_form(maria.get("/"), "/accept")
    registry.feed(registry.versions("ward", "W-900077")[-1]["record"] | {"middle": "Rose"})
    patients = Path(__file__).parents[2] / "examples/patients.csv"
    command = [sys.executable, "-m", "samepatient", "load", server.path, patients]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as load:
        # Once the load holds the write lock, the request has to wait for it and then sees its pairs.
        while load.poll() is None and not is_write_locked(server.path):
            time.sleep(0.002)
        response = maria.post("/accept", data=form, follow_redirects=True, timeout=300)
    assert load.returncode == 0
    assert "Linked 1 certain pair." in response.text
    links = registry.audit_page(actor="maria", action="linked")
    assert [{record["id"] for record in link["records"]} for link in links] == [{"C-100481", "L-552207"}]
    assert registry.figures()["certain"] > 100


@pytest.mark.parametrize("action", ["merge", "split", "undo"])
def test_an_action_on_a_patient_that_another_process_changed_is_refused(server, action):
    registry, maria, (cathy, kathy) = server.registry, server.create_client("maria"), get_nguyen_ids(server)
    event = None if action == "merge" else registry.merge(cathy, kathy, reason="Same person").event
    path = f"/audit/{event}/undo" if action == "undo" else f"/patients/{cathy}/{action}"
    form = server.parse_form(maria.get(path.removesuffix("/split"), params={"other": kathy}), path)
    form |= {"reason": "Checked the chart", "record": form.get("record", [])[:1]}
    with sp.Registry(server.path, actor="nightly") as other:
        other.feed(other.versions("lab", "L-552207")[-1]["record"] | {"middle": "Rose"})
    response = maria.post(path, data=form, follow_redirects=True)
    assert "Nothing was" in response.text
    assert 'value="Checked the chart"' in response.text
    assert registry.audit_page(actor="maria") == []


def test_the_dashboard_counts_decisions_duplicates_and_usable_values(server):
    registry = server.registry
    registry.decide(server.find_entry("C-100512"), True, actor="omar")
    registry.decide(server.find_entry("W-900077"), False, actor="omar")
    registry.undo(registry.accept_certain(actor="maria"), actor="maria")
    with registry.reading() as engine:
        statistics = ConsoleQueries(engine).get_dashboard(int((time.time() + 8 * 86_400) * 1000), 30)
    counts = Counter()
    for row in statistics["decisions"]:
        counts.update({(row["actor"], name): row[name] for name in row.keys() - {"actor", "time"} if row[name]})
    expected = [("omar", "linked"), ("omar", "held_apart"), ("maria", "batch_linked"), ("maria", "undone")]
    assert counts == Counter(expected)
    assert [bucket["count"] for bucket in statistics["queue_ages"]] == [0, 0, 1, 0]
    clinic = statistics["sources"][0]
    assert (clinic["source"], clinic["records"], clinic["duplicates"], clinic["open_entries"]) == ("clinic", 4, 1, 1)
    usable = dict(zip(statistics["attributes"], clinic["usable_values"], strict=True))
    assert (usable["birth_date"], usable["street"], usable["ssn"], usable["email"]) == (4, 3, 1, 0)


@given(st.text(max_size=30), st.text(max_size=30))
def test_marking_keeps_both_texts_whole(left, right):
    assert ["".join(text for text, _ in segments) for segments in mark_differences(left, right)] == [left, right]
