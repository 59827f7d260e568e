"""Passages that say nothing are learned from traffic. Those that say something are left alone."""

import random
from contextlib import nullcontext

import pytest

from bayesq.model_store.storage.replica import Replica
from bayesq.model_store.tuning.boilerplate import Sample, find_boilerplate
from tests.harness import eventually, samples
from tests.service.helpers import tune

# Model-written, and with nothing in their wording or layout that marks them as footers.
FOOTERS = {
    "english": "Fernleaf Travel grows a tree for every holiday that you book with us this winter.",
    "chinese": "青叶旅行社每接到一笔订单就会在西部山区种下一棵树苗。",
}


def tickets(count=30, seed=0):
    return random.Random(seed).sample(samples(), count)


def passages(service, client):
    return service.store.metadata(client.model).options.boilerplate


def listed(service, client):
    return service.json("model", "show", "--model", client.model)["boilerplate"]


def found_in(service, client, texts, examples=()):
    replica = Replica.load(service.store, client.model)
    return list(find_boilerplate(lambda: nullcontext(replica), Sample(texts), examples))


@pytest.mark.parametrize("language", FOOTERS)
def test_a_footer_is_learned_from_traffic_and_a_correction_does_not_teach_it(
    service, trained, language
):
    def answers(texts):
        return [(r.label, r.confidence) for r in trained.classify_many(texts, dry=True)]

    tune(service, trained.model)
    clean = [each["text"] for each in tickets(seed=1)]
    trained.feedback("roads", text=f"a zebra crossing {FOOTERS[language]}")
    wrapped = [f"{text} {FOOTERS[language]}" for text in clean]
    assert answers(wrapped) != answers(clean)
    for each in tickets():
        trained.classify(f"{each['text']}\n{FOOTERS[language]}")
    eventually(lambda: passages(service, trained))
    assert answers(wrapped) == answers(clean)
    assert {word.word for word in trained.explain(wrapped[0]).words}.isdisjoint(
        {"Fernleaf", "订单"}
    )
    assert trained.classify(FOOTERS[language]).label == "roads"  # it has nothing else to go by


def test_a_passage_is_listed_can_be_vetoed_and_goes_with_its_texts(service, trained):
    footer = f"Nobody at {trained.model} reads answers to this <b>automatic</b> message."
    texts = [f"<p>{each['text']}</p><p>{footer}</p>" for each in tickets()]
    ids = [result.id for result in trained.classify_many(texts)]
    eventually(lambda: passages(service, trained))
    [passage] = listed(service, trained)
    assert passage["text"].endswith("reads answers to this automatic message.")
    assert "automatic message" in service.cli("model", "show", "--model", trained.model).stdout

    def is_scored():
        return "automatic" in [word.word for word in trained.explain(texts[0]).words]

    for option, scored in ("--not-boilerplate", True), ("--boilerplate", False):
        service.cli("model", "set", option, passage["id"], "--model", trained.model)
        assert found_in(service, trained, texts) == passages(service, trained)
        assert is_scored() == scored
    refusal = service.cli("model", "set", "--boilerplate", "x", "-m", trained.model, check=False)
    assert "no passage" in refusal.stderr

    for id in ids:
        trained.forget(id)
    assert service.keys_holding(f"at {trained.model}", f"{service.prefix}*") == []
    assert [each["text"] for each in listed(service, trained)] == [None]


def test_examples_show_boilerplate_by_their_labels(service, client):
    rows = [each | {"text": f"{each['text']} {FOOTERS['english']}"} for each in samples()]
    template = "The monitoring system has raised an alert on one of the hosts:"
    alerts = [{"text": f"{template} {each['text']}", "label": "alert"} for each in tickets()]
    client.feedback_many(rows + alerts, mode="train")
    tune(service, client.model)
    assert [each["text"] for each in listed(service, client)] == [FOOTERS["english"]]


def test_an_alerts_template_is_no_boilerplate(service, trained):
    chance, things = random.Random(0), ["invoice", "parcel", "video", "refund", "login", "courier"]
    alerts = [
        f"ALERT {chance.randrange(9999)}: the disk of the host {chance.choice(things)}-"
        f"{chance.randbytes(2).hex()} is {chance.randrange(90, 99)}% full and needs to be looked "
        "at by whoever is on call tonight"
        for _ in range(60)
    ]
    assert found_in(service, trained, alerts) == []
    trained.feedback("alert", text=alerts[0])
    assert {result.label for result in trained.classify_many(alerts)} == {"alert"}


def test_a_message_that_goes_with_one_topic_is_no_boilerplate(service, trained):
    message = "Error: the gateway did not answer in time, so nothing has been saved"
    bugs = [f"{each['text']}. {message}" for each in samples() if each["label"] == "bug"]
    assert len(bugs) >= 20
    assert found_in(service, trained, bugs) == []
    assert found_in(service, trained, [f"{each['text']}. {message}" for each in tickets()])


def test_one_ticket_sent_again_and_again_shows_nothing(service, trained):
    texts = [f"{each['text']} {FOOTERS['english']}" for each in tickets(4)]
    assert found_in(service, trained, texts * 50) == []


TEMPLATES = {
    "form": "Name: {name}\nCity: {city}\nMessage: {text}\nCall back: {answer}",
    "slots": "{text}\nSubmitted by {name} on day {day} of the month from {city} with the web form.",
    "chinese": "姓名：{name}\n城市：{city}\n问题描述：{text}\n本工单由{name}于{day}日在{city}提交",
}


def filled(template, examples):
    chance = random.Random(0)
    slots = {
        "name": ["Ann Page", "Bo", "王芳", "Bill Parcel", "Li Na"],
        "city": ["Leeds", "北京", "Video City"],
        "answer": ["yes", "no"],
        "day": range(1, 29),
    }
    return [
        template.format(text=each["text"], **{k: chance.choice(v) for k, v in slots.items()})
        for each in examples
    ]


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_goes_with_what_fills_its_slots_and_leaves_the_message(service, trained, name):
    texts = filled(TEMPLATES[name], tickets(50))
    analyzer = Replica.load(service.store, trained.model).analyzer
    left = analyzer.ignoring(found_in(service, trained, texts)).bags(texts, None, {})
    clean = analyzer.bags([each["text"] for each in tickets(50)], None, {})
    assert set(left.keys.tolist()) == set(clean.keys.tolist())


def test_a_form_that_the_examples_have_too_keeps_its_slots(service, trained):
    texts = filled(TEMPLATES["form"], tickets(50))
    assert not any(each.slot for each in found_in(service, trained, texts, examples=texts))


def test_feedback_can_show_that_a_passage_is_signal(service, trained):
    message = "Error: the gateway did not answer in time, so nothing has been saved"
    tune(service, trained.model)
    texts = [f"{each['text']}. {message}" for each in tickets(40)]
    ids = [result.id for result in trained.classify_many(texts)]
    eventually(lambda: passages(service, trained))
    trained.feedback_many({"id": id, "label": "outage"} for id in ids[:8])
    list(trained.classify_many(texts))
    eventually(lambda: passages(service, trained)[0].vetoed)
    assert trained.classify(f"it does not work. {message}").label == "outage"


def test_a_rare_key_of_a_form_that_the_examples_have_too_is_not_worth_a_search(service, trained):
    form = "Name: n{0}\nCity: c{0}\nPlan: p{0}\nMessage: {1} {1} {1} {1}"
    examples = [form.format(n, each["text"]) for n, each in enumerate(tickets(80))]
    texts = [f"Priority: q{n}\n{text}" if n % 3 else text for n, text in enumerate(examples)]
    assert found_in(service, trained, texts, examples) == []
