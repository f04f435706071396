"""The console in Chromium, by keyboard, with axe on every page."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

STRANGER = {"given": "Walter", "family": "Szymanski", "birth_date": "1950-10-02", "sex": "M", "street": "5 Birch Ln"}


def press_key(page, key):
    expect(page.locator("[aria-disabled]")).to_have_count(0)
    with page.expect_navigation():
        page.keyboard.press(key)


def skip_to_pair(page, entry):
    press_key(page, "q")
    press_key(page, "n")
    while page.locator("h1").inner_text() != f"Pair {entry}":
        press_key(page, "s")


def submit_reason(page, reason):
    page.get_by_label("Reason to").fill(reason)
    with page.expect_navigation():
        page.locator("form:has([data-draft]) button").last.click()


def link_nguyens(server, actor="omar"):
    return server.registry.decide(server.find_entry("C-100481"), True, actor=actor)


def count_nguyens(server):
    return len({server.registry.patient_of("clinic", "C-100481"), server.registry.patient_of("lab", "L-552207")})


def feed_pairs(server, count):
    """Queues `count` more certain pairs of made-up people."""
    for index in range(count):
        name = "".join("bdgklmnprt"[int(digit)] + "aeo"[index % 3] for digit in f"{index * 37 + 111:04}")
        person = {
            "given": f"O{name}",
            "family": f"{name[::-1]}sky",
            "birth_date": f"{1930 + index}-03-{index % 14 + 13}",
        }
        for source in ("east", "west"):
            server.registry.feed({"source": source, "id": str(index), "phone": f"413-2{index:02}-7781", **person})


def list_rows(page):
    return page.locator("[data-row]").all_inner_texts()


def check_with_axe(page):
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()


def test_link_hold_twins_apart_undo_and_find_all_three_in_the_audit_trail(page, server):
    registry, nguyen, twins = server.registry, server.find_entry("C-100481"), server.find_entry("C-100512")
    skip_to_pair(page, nguyen)
    assert sorted(page.locator("mark").all_inner_texts()) == ["C", "K"]
    press_key(page, "l")
    expect(page.get_by_role("status")).to_contain_text(f"Linked pair {nguyen}.")
    assert registry.patient_of("clinic", "C-100481") == registry.patient_of("lab", "L-552207")

    skip_to_pair(page, twins)
    expect(page.locator(".warning")).to_contain_text("These may be twins")
    page.keyboard.press("n")
    page.keyboard.type("Mother has listed both")
    page.keyboard.press("Enter")
    press_key(page, "h")
    expect(page.get_by_role("status")).to_contain_text(f"Held apart pair {twins}.")

    press_key(page, "a")
    row = page.get_by_role("row").filter(has_text="maria").filter(has_text=f"pair {nguyen}")
    row.get_by_role("link", name="Undo").click()
    assert registry.patient_of("clinic", "C-100481") == registry.patient_of("lab", "L-552207")
    submit_reason(page, "Wrong chart")
    expect(page.get_by_role("status")).to_have_text(f"Undone: Linked pair {nguyen}.")
    assert registry.patient_of("clinic", "C-100481") != registry.patient_of("lab", "L-552207")

    press_key(page, "a")
    marias = page.get_by_role("row").filter(has_text="maria")
    expect(marias.filter(has_text="Undone by").filter(has_text=f"pair {nguyen}")).to_have_count(1)
    expect(marias.filter(has_text="Mother has listed both").filter(has_text="Held apart")).to_have_count(1)
    expect(marias.filter(has=page.get_by_text("Undone", exact=True))).to_contain_text("Wrong chart")


def test_the_undo_key_brings_the_pair_back(page, server):
    waiting = server.registry.figures()["queue"]
    press_key(page, "n")
    first = page.locator("h1").inner_text()
    press_key(page, "h")
    expect(page.locator("h1")).not_to_have_text(first)
    press_key(page, "u")
    expect(page.locator("h1")).to_have_text(first)
    expect(page.get_by_role("button", name="Link")).to_be_enabled()
    assert server.registry.figures()["queue"] == waiting


def test_a_held_key_decides_one_pair(page, server):
    waiting = server.registry.figures()["queue"]
    press_key(page, "n")
    with page.expect_navigation():
        page.keyboard.down("l")
    page.keyboard.down("l")
    page.keyboard.up("l")
    press_key(page, "q")
    assert server.registry.figures()["queue"] == waiting - 1


@pytest.mark.parametrize("device", ["mouse", "keyboard"])
def test_a_double_press_decides_one_pair(page, server, device):
    press_key(page, "n")
    button = page.get_by_role("button", name="Link").bounding_box()
    page.clock.install()
    page.clock.pause_at(4_000_000_000)

    def press_link():
        page.mouse.click(button["x"] + 9, button["y"] + 9) if device == "mouse" else page.keyboard.press("l")

    with page.expect_navigation():
        press_link()
    press_link()
    page.clock.run_for(1000)
    press_key(page, "h")
    assert [len(server.registry.audit_page(action=action)) for action in ("linked", "held_apart")] == [1, 1]


def test_link_all_leaves_later_pairs_and_the_undo_key_takes_back_the_batch(page, server):
    skip_to_pair(page, server.find_entry("C-100512"))
    press_key(page, "h")
    press_key(page, "q")
    page.get_by_text("Link all certain pairs").click()
    feed_pairs(server, 2)
    page.get_by_role("button", name="Link 2 certain").click()
    expect(page.get_by_role("status")).to_have_text("Linked 2 certain pairs.")
    assert server.registry.figures()["certain"] == 2
    press_key(page, "u")
    submit_reason(page, "Pressed by mistake")
    assert (count_nguyens(server), server.registry.figures()["queue"]) == (2, 4)
    assert server.registry.audit_page(action="held_apart")[0]["undone_by"] is None


def test_linking_no_pair_is_reported_as_an_error(page, server):
    page.get_by_text("Link all certain pairs").click()
    server.registry.accept_certain(actor="omar")
    page.get_by_role("button", name="Link 2 certain").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was linked")


def test_a_pair_with_an_overlaid_record_warns_and_cannot_be_linked(page, server):
    entry = server.find_entry("C-100481")
    server.registry.feed({"source": "lab", "id": "L-552207", **STRANGER})
    page.goto(f"/pairs/{entry}")
    expect(page.locator(".heading")).not_to_contain_text("Certain")
    expect(page.get_by_role("button", name="Link")).to_be_disabled()
    page.locator(".warning", has_text="rewritten").get_by_role("link").click()
    expect(page.get_by_role("button", name="Accept new version")).to_be_visible()


def test_accepting_an_overlay_queues_a_doubted_link_that_the_undo_key_then_respects(page, server):
    registry = server.registry
    skip_to_pair(page, server.find_entry("C-100481"))
    press_key(page, "l")
    registry.feed({"source": "lab", "id": "L-552207", **STRANGER})
    registry.decide(server.find_entry("L-552207"), True, actor="omar")
    (doubt,) = registry.queue_page(conflict="doubted_link")["entries"]
    registry.decide(doubt["entry"], True, actor="omar")
    page.reload()
    press_key(page, "u")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was undone")
    expect(page.get_by_role("row").filter(has_text="omar").first).to_contain_text("Confirmed")
    assert count_nguyens(server) == 1


def test_the_merge_page_gives_equal_mrns_of_different_sources_no_weight(page, server):
    other = server.registry.feed({"source": "ward", "id": "W-1", "mrn": "7730915", **STRANGER}).patient_id
    page.goto(f"/patients/{server.registry.patient_of('clinic', 'C-100481')}")
    page.get_by_label("Other patient's id").fill("7730915")
    press_key(page, "Enter")
    assert page.url.endswith(f"other={other}")
    expect(page.locator(".heading")).to_contain_text("Certainly not")
    expect(page.locator(".breakdown")).not_to_contain_text("MRN")
    expect(page.get_by_role("row", name="MRN")).not_to_contain_text("same")


def test_a_split_names_both_ids_and_a_refused_merge_links_to_it(page, server):
    registry, patient_id = server.registry, link_nguyens(server).patient_id
    page.goto(f"/patients/{patient_id}")
    expect(page.get_by_role("row").filter(has_text="Linked")).to_contain_text(re.compile(r"\d \w+ \S+ with\s+\d \w+"))
    page.get_by_role("listitem").filter(has_text="Keeps the id").filter(has_text="Cathy").get_by_role(
        "checkbox"
    ).check()
    submit_reason(page, "Her cousin")
    other_id = registry.patient_of("lab", "L-552207")
    assert registry.patient_of("clinic", "C-100481") == patient_id != other_id
    expect(page.get_by_role("status")).to_contain_text(f"{patient_id} has the 1 ticked record, and patient {other_id}")

    page.get_by_label("Other patient's id").fill(other_id)
    press_key(page, "Enter")
    submit_reason(page, "Same after all")
    expect(page.get_by_label("Reason to merge")).to_have_value("Same after all")
    page.get_by_role("alert").get_by_role("link").click()
    expect(page.get_by_role("row").filter(has_text="Split")).to_contain_text("Her cousin")
    submit_reason(page, "Same after all")
    assert count_nguyens(server) == 1


def test_a_note_survives_a_reveal_a_refusal_and_a_restart_and_back_works(page, server):
    registry, path, note = server.registry, f"/pairs/{server.find_entry('C-100481')}", page.get_by_label("Note for")
    page.goto(path)
    note.fill("Called the clinic")
    page.keyboard.press("Escape")
    press_key(page, "r")
    expect(page.locator("main")).to_contain_text("529-41-7736")
    press_key(page, "1")
    page.go_back()
    expect(note).to_have_value("Called the clinic")
    expect(page.locator("main")).not_to_contain_text("529-41-7736")

    registry.feed(registry.versions("lab", "L-552207")[-1]["record"] | {"middle": "Rose"})
    press_key(page, "l")
    expect(page.get_by_role("alert")).to_contain_text("not saved")
    server.stop()
    server.start()
    page.reload()
    press_key(page, "l")
    assert registry.audit_page(action="linked")[0]["reason"] == "Called the clinic"
    press_key(page, "u")
    expect(note).to_have_value("")


def test_a_split_form_shown_before_a_restart_still_works(page, server):
    page.goto(f"/patients/{link_nguyens(server).patient_id}")
    page.get_by_role("checkbox", name="record 2").check()
    server.stop()
    server.start()
    submit_reason(page, "Her cousin")
    assert count_nguyens(server) == 2


def test_skip_omits_no_pair_while_a_colleague_decides_earlier_pairs(page, server):
    feed_pairs(server, 3)
    expected = [review["entry"] for review in server.registry.queue_page()["entries"]]
    page.goto(f"/pairs/{expected[2]}")
    shown = []
    while "/pairs/" in page.url:
        shown.append(int(page.locator("h1").inner_text().split()[1]))
        if len(shown) == 2:
            server.registry.decide(shown[0], False, actor="omar")
        press_key(page, "s")
    assert shown == expected[2:] + expected[:2]
    expect(page.get_by_role("status")).to_have_text("You skipped the 5 pairs left.")


def test_next_omits_no_pair_and_no_page_reports_an_empty_queue_wrongly(page, server):
    feed_pairs(server, 27)
    expected = [str(review["entry"]) for review in server.registry.queue_page()["entries"]]
    page.reload()
    for entry in expected[:3]:
        server.registry.decide(int(entry), False, actor="omar")
    with page.expect_navigation():
        page.get_by_role("link", name="Next").click()
    assert list_rows(page) == expected[25:]
    for entry in expected[25:]:
        server.registry.decide(int(entry), False, actor="omar")
    page.reload()
    assert list_rows(page) == expected[3:25]


def test_the_rivals_bar_and_its_words_agree(page, server):
    for review in server.registry.queue_page()["entries"]:
        page.goto(f"/pairs/{review['entry']}")
        expect(page.locator(".breakdown tr:has(.against)").filter(has_text="unlikely")).to_have_count(0)
    expect(page.locator(".breakdown tr:has(.against)").filter(has_text="Other explanations")).to_have_count(1)


def test_search_shows_what_matched(page):
    press_key(page, "/")
    page.get_by_role("searchbox").fill("Name: Ms Kathie\tNguyen\tDOB: March 11, 1984\t(617) 402-7718")
    press_key(page, "Enter")
    assert sorted(list_rows(page)) == ["Cathy Nguyen", "Kathy Nguyen"]
    expect(page.locator(".matches").first).to_contain_text(re.compile("Given name: Kathie.*Birth date.*Phone", re.S))


def test_a_reveal_stays_with_its_records_and_an_empty_trail_is_true(page, server):
    receipt = link_nguyens(server)
    page.goto(f"/patients/{receipt.patient_id}")
    press_key(page, "r")
    server.registry.undo(receipt)
    page.goto("/audit/looks")
    page.get_by_label("User").fill("MARIA")
    for text in ("7730915", "L-552207"):
        page.get_by_label("Patient id").fill(text)
        press_key(page, "Enter")
        expect(page.get_by_role("row").filter(has_text="revealed")).to_have_count(1)
        assert text not in page.url
    page.get_by_label("Patient id").fill("9988776")
    press_key(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("No patient has that id")


@pytest.mark.parametrize("user_name", ["priya"])
def test_an_auditor_reads_and_exports_the_trail_and_has_nothing_to_change(page, server):
    link_nguyens(server)
    page.reload()
    expect(page.get_by_role("row").filter(has_text="omar")).to_contain_text("Linked")
    expect(page.locator("a[href$='/undo'], a[href^='/patients'], a[href^='/pairs'], a[href='/search']")).to_have_count(
        0
    )
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert ",omar,linked,review," in download.value.path().read_text()


@pytest.mark.parametrize("width", [1280, 375])
def test_long_reasons_wrap_and_no_page_scrolls_sideways(page, server, width):
    receipt = server.registry.decide(server.find_entry("C-100481"), True, reason="x" * 400)
    patient, other = f"/patients/{receipt.patient_id}", server.registry.patient_of("lab", "L-552300")
    page.set_viewport_size({"width": width, "height": 800})
    paths = ["/", "/next", patient, f"{patient}/merge?other={other}", "/dashboard", "/audit", "/audit/looks"]
    for path in (*paths, f"/audit/{receipt.event}/undo"):
        page.goto(path)
        overflow = page.locator("html, .card").evaluate_all("all => all.map(one => one.scrollWidth - one.clientWidth)")
        assert max(overflow) <= 1, path


def test_a_name_made_of_html_shows_as_text(page, server):
    patient = server.registry.patient_of("ward", "W-900077")
    for path in ("/", f"/pairs/{server.find_entry('W-900077')}", f"/patients/{patient}"):
        page.goto(path)
        expect(page.locator("main")).to_contain_text("<img src=x onerror=alert(1)>Ada")
        expect(page.locator("main img")).to_have_count(0)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_on_any_page(page, server, scheme):
    registry = server.registry
    page.emulate_media(color_scheme=scheme)
    event = link_nguyens(server).event
    paths = [
        "/",
        f"/pairs/{server.find_entry('C-100512')}",
        "/audit",
        "/audit/looks",
        f"/audit/{event}/undo",
        "/dashboard",
    ]
    for path in (*paths, "/nowhere", "/search"):
        page.goto(path)
        check_with_axe(page)
    page.keyboard.type("Cathy Nguyen 1984-03-11")
    press_key(page, "Enter")
    check_with_axe(page)
    press_key(page, "Enter")
    expect(page.get_by_role("heading", name="Golden record")).to_be_visible()
    press_key(page, "r")
    check_with_axe(page)
    page.get_by_label("Other patient's id").fill(registry.patient_of("lab", "L-552300"))
    press_key(page, "Enter")
    check_with_axe(page)
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()
    check_with_axe(page)
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("/sign-in")
    check_with_axe(page)
