"""The page, in a headless Chromium."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from bayesq.web import serving
from tests.harness import Server, Service, eventually
from tests.web.conftest import TOKEN
from tests.web.support import STRANGE, STRANGE_CHINESE, program

MARKUP = "<img src=x onerror=alert(1)><b>\"'&amp;</b>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """It must raise nothing, open no dialog and ask no other host."""
    page, faults, asked = browser.new_page(), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
    page.on("request", lambda request: asked.append(request.url))
    yield page
    page.close()
    assert not faults
    assert all(url.startswith("http://127.0.0.1:") and "horse" not in url for url in asked)


@pytest.fixture
def learned(service, model):
    return lambda id: dict(service.store.walk(model))[id].label


def open_model(page, url, model):
    page.goto(f"{url}/#{urlencode({'model': model})}")
    expect(page.locator("#model")).to_have_value(model)


def test_labelling_a_text_in_the_queue_changes_the_next_answer(page, url, trained):
    assert trained.classify(STRANGE_CHINESE).status == "unsure"
    open_model(page, url, trained.model)
    page.fill("#try-text", STRANGE_CHINESE)
    expect(page.locator("#answer-label")).to_have_text("No guess")
    expect(page.locator("#current-text")).to_have_text(STRANGE_CHINESE)

    page.locator("#choices").get_by_role("button", name="delivery").click()

    expect(page.locator("#answer-label")).to_have_text("delivery")
    expect(page.locator("#review-empty")).to_be_visible()
    after = trained.classify(STRANGE_CHINESE)
    assert (after.status, after.label) == ("ok", "delivery")

    page.fill("#try-text", "🙂🙂𠮷 我要退款")  # offsets in UTF-16 would be three too low
    expect(page.locator("#answer-label")).to_have_text("billing")
    expect(page.locator("#answer-text mark.for").last).to_have_text("退款")
    for chart in "throughput", "latency", "backlog":
        expect(page.locator(f"#{chart} .scatterlayer .trace").first).to_be_attached()
    expect(page.locator("#mix-bars bdi")).to_have_text(["delivery", "unsure"])
    expect(page.locator("#accuracy strong")).to_have_text("0%")


def test_keys_move_label_correct_and_add_a_label(page, url, trained, learned):
    list(trained.classify_many(["wwww", STRANGE, STRANGE_CHINESE], ids="abc"))
    open_model(page, url, trained.model)
    current, note = page.locator("#current-text"), page.locator("#review-note")
    expect(current).to_have_text(STRANGE_CHINESE)
    page.keyboard.press("j")
    trained.classify("vvvv")  # a newer text must not take its place
    expect(page.locator("#review-count")).to_have_text("4")
    expect(current).to_have_text(STRANGE)

    page.keyboard.press("1")
    expect(current).to_have_text("wwww")
    assert learned("b") == "billing"
    page.keyboard.press("u")
    expect(current).to_have_text(STRANGE)
    page.keyboard.press("4")
    expect(note).to_contain_text("Learned as bug")
    assert learned("b") == "bug"

    page.locator("#waiting button", has_text=STRANGE_CHINESE).click()
    page.keyboard.type("/海洋 2j")
    expect(page.locator("#review-form button")).to_have_text("Add new label")
    page.keyboard.press("Enter")
    expect(note).to_contain_text("Learned as 海洋 2j")
    assert learned("c") == "海洋 2j"
    expect(page.locator("#choices bdi").last).to_have_text("海洋 2j")

    # The second click of a double click lands on the next text, and must not label it.
    expect(current).to_have_text("wwww")
    page.locator("#choices button").first.dispatch_event("click", {"detail": 2})
    page.keyboard.press("2")
    expect(current).to_have_text("vvvv")
    assert learned("a") == "delivery"


def test_of_150_labels_the_likeliest_get_keys_and_any_can_be_typed(page, url, client, learned):
    words = [chr(0x4E00 + 7 * at) for at in range(150)]
    client.feedback_many({"text": word, "label": f"topic {at}"} for at, word in enumerate(words))
    texts = [STRANGE, " ".join(words[70:75])]
    assert {result.status for result in client.classify_many(texts, ids="ab")} == {"unsure"}
    open_model(page, url, client.model)
    choices = page.locator("#choices bdi")
    expect(choices).to_have_text([re.compile("topic 7[0-4]")] * 5)
    expect(page.locator("#labels option")).to_have_count(150)

    third = choices.nth(2).text_content()
    page.keyboard.press("3")
    expect(page.locator("#current-text")).to_have_text(STRANGE)
    page.keyboard.type("/topic 149\n")
    expect(page.locator("#review-empty")).to_be_visible()
    assert (learned("b"), learned("a")) == (third, "topic 149")


def test_markup_in_texts_labels_ids_and_model_names_stays_text(page, url, service, trained):
    client = service.client(f"{MARKUP} #&?/%20")
    client.feedback(MARKUP, text="apples and pears")
    client.feedback(f"{MARKUP}2", text="hammers and nails")
    assert client.classify("apples and pears").label == MARKUP
    assert client.classify(MARKUP, id=MARKUP).status == "unsure"
    open_model(page, url, trained.model)
    page.select_option("#model", client.model)

    expect(page.locator("#current-text")).to_have_text(MARKUP)
    page.fill("#try-text", f"apples {MARKUP}")
    expect(page.locator("#answer-text")).to_have_text(f"apples {MARKUP}")
    for where in "#answer-label", "#answer-legend", "#current-facts", "#choices", "#mix-bars":
        expect(page.locator(where)).to_contain_text(MARKUP)
    expect(page.locator("#waiting bdi").first).to_have_text(MARKUP)
    expect(page.locator("img[src=x]")).to_have_count(0)
    page.locator("#choices button").first.click()
    expect(page.locator("#review-note bdi")).to_have_text(MARKUP)
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_the_token_is_asked_for_once(page, guarded, trained):
    page.goto(f"{guarded}/#model={trained.model}")
    page.fill("#token", "a guess")
    page.keyboard.press("Enter")
    expect(page.locator("#sign-in-error")).to_have_text("That is not the token.")
    expect(page.locator("main")).to_be_hidden()
    page.fill("#token", TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("#model-size")).to_have_text("88 examples, 4 labels")
    page.reload()
    expect(page.locator("#model-size")).to_have_text("88 examples, 4 labels")


def test_a_new_service_says_what_it_lacks_and_recovers(page, tmp_path):
    state = page.locator("#state")
    with Server(tmp_path) as server, Service(server.url, tmp_path) as service:
        with serving(service.namespace, "127.0.0.1", 0) as url:
            page.goto(url)
            expect(state).to_have_text("No workers")
            expect(page.locator("#problems")).to_contain_text("bayesq worker")
            expect(page.locator("#welcome")).to_be_visible()
            server.kill()
            expect(state).to_have_text("Redis is away")
            server.start()
            service.start_worker()
            expect(state).to_have_text("1 worker")
            expect(page.locator("#problems")).to_be_empty()

            page.fill("#try-text", "我要退款")
            page.fill("#teach-form input", "billing")
            page.keyboard.press("Enter")
            eventually(lambda: service.store.find("default"))
            expect(page.locator("#welcome")).to_be_hidden()
        expect(state).to_have_text("Disconnected")
