"""The registry as a Python user meets it. Its rules are in fixtures/registry/."""

import json
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

import samepatient as sp
from samples import (
    CLINIC,
    DUPLICATES,
    EXAMPLE,
    expect_error,
    find_duplicates,
    find_sample_values,
    get_column,
    write_csv,
)


@pytest.fixture
def registry():
    registry = sp.Registry(actor="Dana")
    registry.load(CLINIC, source="clinic")
    return registry


@pytest.fixture(scope="module")
def example():
    return pd.read_csv(EXAMPLE, dtype=str, keep_default_na=False)


def test_a_first_load_finds_the_patients_of_dedupe_whatever_the_order_of_its_rows(example):
    loaded = sp.Registry(auto_link=True).load(example)
    assert isinstance(loaded.crosswalk, pd.DataFrame)
    assert loaded.summary["trained"]
    assert find_duplicates(loaded.crosswalk) == find_duplicates(sp.dedupe(example).records)
    backwards = sp.Registry(auto_link=True).load(example[::-1])
    assert list(backwards.crosswalk.patient_id) == list(loaded.crosswalk.patient_id)[::-1]


def test_certain_pairs_wait_and_one_call_accepts_them_to_be_undone_as_one(example):
    registry = sp.Registry()
    loaded = registry.load(example)
    assert find_duplicates(loaded.crosswalk) == []
    assert f"Certain pairs among those: {loaded.summary['certain']}" in str(loaded)
    before = list(registry.patients())
    batch = registry.accept_certain()
    assert find_duplicates(registry.crosswalk()) == find_duplicates(sp.dedupe(example).records)
    assert (batch.pairs, registry.figures()["certain"]) == (loaded.summary["certain"], 0)
    assert registry.figures()["linked_by_score_past_day"] == batch.pairs
    registry.undo(batch)
    assert (list(registry.patients()), registry.figures()["linked_by_score_past_day"]) == (before, 0)


def test_reloading_the_same_rows_in_any_layout_records_nothing(example, tmp_path):
    registry = sp.Registry(auto_link=True)
    first = registry.load(example)
    events = len(registry.audit())
    for again in (EXAMPLE, example[example.columns[::-1]]):
        result = registry.load(again, full_snapshot=True)
        assert result.summary["unchanged"] == len(example)
        assert get_column(result.crosswalk, "patient_id") == list(first.crosswalk.patient_id)
    assert registry.feed(example.drop(columns=["last_visit", "true_person"]).iloc[0]).outcome == "unchanged"
    assert len(registry.audit()) == events


def test_an_implausible_load_changes_nothing(example):
    registry = sp.Registry()
    registry.load(example)
    events = len(registry.audit())
    shifted = example.assign(last_name=example.last_name.shift(1, fill_value=""))
    for table, options in ((shifted, {}), (example.assign(dob=""), {}), (example[:500], {"full_snapshot": True})):
        with expect_error("conflict", match="nothing was changed"):
            registry.load(table, auto_link=True, **options)
    with expect_error("conflict"):
        registry.load(example[:0], source="clinic", full_snapshot=True)
    assert (len(registry.audit()), registry.settings["auto_link"]) == (events, False)
    assert len(registry.load(example[:500], full_snapshot=True, max_change=1).removed) == len(example) - 500


def test_a_new_export_time_on_every_row_is_no_rewrite(example):
    registry = sp.Registry()
    registry.load(example.assign(updated_at="2026-01-01"))
    assert registry.load(example.assign(updated_at="2026-01-02")).summary["changed"] == len(example)


def test_a_dry_run_reports_and_keeps_nothing(tmp_path):
    registry = sp.Registry(tmp_path / "mpi.db")
    assert find_duplicates(registry.load(CLINIC, source="clinic", dry_run=True, auto_link=True).crosswalk) == DUPLICATES
    assert len(registry.audit()) == len(sp.Registry(tmp_path / "mpi.db").audit()) == 0


def test_an_interrupted_load_leaves_the_registry_as_it_was(registry, example):
    def interrupt(*_):
        raise KeyboardInterrupt

    many = pd.concat([example.assign(source=str(copy)) for copy in range(30)])
    with pytest.raises(KeyboardInterrupt):
        registry.load(many, progress=interrupt)
    assert registry.figures()["records"] == len(CLINIC)


@pytest.mark.parametrize(
    ("rows", "source", "kind"),
    [
        (CLINIC, None, "missing_column"),
        ([{key: value for key, value in row.items() if key != "id"} for row in CLINIC], "lab", "missing_column"),
        ([*CLINIC, {**CLINIC[0], "id": " "}], "lab", "invalid_input"),
        ([{**row, "source": "other"} for row in CLINIC], "lab", "invalid_input"),
    ],
)
def test_rows_without_a_valid_key_are_refused(registry, rows, source, kind):
    with expect_error(kind):
        registry.load(rows, source=source)
    assert registry.sources() == ["clinic"]


def test_an_mrn_is_the_key_where_there_is_no_id():
    registry = sp.Registry()
    registry.load([{"MRN": row["id"], "last_name": row["family"]} for row in CLINIC], source="clinic")
    assert registry.find_identifier("clinic", "003") == [registry.patient_of("clinic", "003")]


def test_each_version_keeps_its_date_order_after_reopening(tmp_path):
    person = {"given": "Katherine", "family": "Okonkwo", "birth_date": "03/11/1984"}
    registry = sp.Registry(tmp_path / "mpi.db")
    registry.feed({**person, "id": 1}, source="uk")
    registry.load([{**person, "id": 2}, {"id": 3, "family": "Bell", "birth_date": "25/12/1950"}], source="uk")

    def get_weights(opened):
        return {match.id: match.weight for match in opened.check({**person, "birth_date": "1984-03-11"}).matches}

    live = get_weights(registry)
    assert live["1"] > live["2"]
    assert get_weights(sp.Registry(tmp_path / "mpi.db")) == pytest.approx(live)


def test_check_gives_one_match_a_patient_and_stores_nothing(registry):
    registry.accept_certain()
    found = registry.check({**CLINIC[0], "given": "Kathy"})
    assert [(match.patient_id, match.grade) for match in found.matches] == [
        (registry.patient_of("clinic", "002"), "certain")
    ]
    assert registry.check({"given": "Walt", "family": "Szym"}).matches[0].id == "014"
    assert registry.check({"given": "K"}).status == "too_little"
    assert registry.check({"given": "Zed", "family": "Abara", "birth_date": "1931-02-02"}).status == "none"
    assert registry.figures()["records"] == len(CLINIC)


@pytest.mark.parametrize("words", ["raghavan", "Priya Ragh", "Raghavan, P 1992", "12/23/1992", "(413) 555-0156", "013"])
def test_search(registry, words):
    assert [patient["patient_id"] for patient in registry.search(words)] == [registry.patient_of("clinic", "013")]


def test_the_golden_table_and_a_patient_agree_and_name_each_values_record(registry):
    registry.accept_certain()
    patient = registry.patient(registry.patient_of("clinic", "001"))
    assert (patient.golden["phone"], patient.origins["phone"]) == (CLINIC[0]["phone"], ("clinic", "001"))
    row = registry.patients().to_pandas().set_index("patient_id").loc[patient.patient_id]
    assert {field: row[field] for field in patient.golden} == patient.golden
    assert (row["records"], row["phone_from"]) == (2, "clinic:001")


@pytest.mark.parametrize("name", [None, "queue.csv", "queue.xlsx"])
def test_decisions_go_back_in_as_a_frame_or_a_file_and_may_be_sent_twice(registry, tmp_path, name):
    queue = registry.queue().to_pandas()
    assert not {row["ssn"] for row in CLINIC} & set(queue.left_ssn)
    queue["decision"] = queue.grade.map({"certain": "same"}).mask(queue.conflicts == "twin_names", "different")
    if name:
        sp.write(queue, tmp_path / name)
    batch, again = (registry.decide_all(tmp_path / name if name else queue) for _ in range(2))
    assert (batch.pairs, again.outcome) == (len(DUPLICATES) + 1, "unchanged")
    assert find_duplicates(registry.crosswalk()) == DUPLICATES
    assert registry.queue()["conflicts"] == ["newborn"]
    registry.undo(batch)
    assert (find_duplicates(registry.crosswalk()), sorted(registry.queue()["entry"])) == ([], sorted(queue.entry))


def test_one_stale_decision_refuses_them_all(registry):
    queue = registry.queue(grade="certain").to_pandas().assign(decision="same")
    registry.feed({**CLINIC[0], "phone": "9783110429"}, source="clinic")
    with expect_error("conflict", match="has changed"):
        registry.decide_all(queue)
    assert find_duplicates(registry.crosswalk()) == []


def test_the_audit_trail_says_why_two_records_were_joined_and_shows_no_value(registry):
    linked = registry.decide(registry.queue()["entry"][0], True, actor="Ana", reason="called her")
    registry.undo(linked)
    history = {row["action"]: row for row in registry.history(linked.patient_id)}
    link = history["linked"]
    assert (link["actor"], link["method"], link["reason"]) == ("Ana", "review", "called her")
    assert (link["model"], link["undone_by"]) == (registry.model.fingerprint, history["undone"]["event"])
    assert sum(line["bits"] for line in json.loads(link["evidence"])) == pytest.approx(link["weight"])
    assert link["score"] >= json.loads(link["thresholds"])["certain"]
    assert abs(datetime.now(UTC) - link["time"]) < timedelta(hours=1)
    assert not find_sample_values(repr(list(registry.audit())).replace(":null", ""))


def test_changes_list_merges_and_splits_since_an_event_or_a_time(registry):
    first, second = (registry.patient_of("clinic", id) for id in ("013", "014"))
    merged = registry.merge(first, second, reason="one chart")
    registry.undo(merged)
    merge, split = registry.changes()
    assert (merge["kind"], merge["new_patient_id"], split["kind"]) == ("merge", merged.patient_id, "split")
    assert merge["old_patient_id"] == split["new_patient_id"] == ({first, second} - {merged.patient_id}).pop()
    assert list(registry.changes(since=merge["event"])) == [split]
    assert [len(registry.changes(since=datetime.now() + timedelta(hours=hours))) for hours in (-1, 1)] == [2, 0]


def test_the_figures_count_links_by_score_and_not_those_by_a_person(registry):
    registry.decide(registry.queue()["entry"][0], True)
    registry.accept_certain()
    assert registry.figures()["share_linked_by_score"] == (len(DUPLICATES) - 1) / len(CLINIC)


def test_no_repr_shows_a_value(registry):
    loaded, patient = registry.load(CLINIC, source="lab"), registry.patient(registry.patient_of("lab", "001"))
    assert not find_sample_values(repr([registry, loaded, patient, registry.check(CLINIC[0]), registry.queue()]))


def test_invalid_arguments_raise_invalid_input(registry):
    first, second = (registry.patient_of("clinic", id) for id in ("013", "014"))
    for call in (
        lambda: registry.merge(first, second, reason=" "),
        lambda: registry.decide(0, "no"),
        lambda: registry.decide(-1, True),
        lambda: registry.split(("clinic", "001"), reason="two people"),
        lambda: registry.feed(CLINIC[0]),
        lambda: registry.feed(CLINIC[0], source="lab", actor=""),
        lambda: registry.queue(conflict="twins"),
        lambda: registry.load(CLINIC, source="lab", full_snapshots=True),
        lambda: registry.set_model("basic"),
    ):
        with expect_error("invalid_input"):
            call()
    for call in (lambda: registry.patient("P0"), lambda: registry.undo(9999), lambda: registry.review(9999)):
        with expect_error("not_found"):
            call()


def test_the_nightly_job_from_the_command_line(command, clinic_csv, tmp_path):
    assert command("load", "mpi.db", clinic_csv, "--source", "clinic", "--dry-run", "--json")[1]["new"] == len(CLINIC)
    assert not (tmp_path / "mpi.db").exists()
    code, said = command("load", "mpi.db", clinic_csv, "--source", "clinic", "--out", "crosswalk.csv")
    assert (code, "samepatient registry mpi.db accept" in said, find_sample_values(said)) == (0, True, set())
    assert sp.read("crosswalk.csv")["id"] == get_column(CLINIC, "id")

    batch = command("registry", "mpi.db", "accept", "--json")[1]
    lab = write_csv(tmp_path / "lab.csv", CLINIC[-2:])
    assert command("load", "mpi.db", lab, "--source", "lab", "--auto-link", "--json")[1]["linked"] == 2
    assert command("registry", "mpi.db", "undo", batch["event"])[0] == 0
    assert command("registry", "mpi.db", "status", "--json")[1]["patients"] == len(CLINIC)
    rows = command("registry", "mpi.db", "export", "--changes", "changes.csv", "--queue", "queue.csv", "--json")[1]
    assert rows["changes"] == 2 * len(DUPLICATES)

    write_csv(tmp_path / "queue.csv", [{**row, "decision": "different"} for row in sp.read("queue.csv")])
    assert command("registry", "mpi.db", "export", "--queue", "queue.csv")[0] == 2
    assert command("registry", "mpi.db", "decide", "queue.csv", "--json")[1]["pairs"] == rows["queue"]
    assert command("load", "mpi.db", clinic_csv, "--source", "clinic", "--out", "mpi.db")[0] == 2
