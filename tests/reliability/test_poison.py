"""Requests that kill or break the worker that touches them."""

import json

import pytest

from bayesq.model_store.storage import audit
from bayesq.protocol.limits import MAX_CRASHES
from bayesq.protocol.presence import declare_gone
from tests.harness import eventually, samples
from tests.reliability import preludes
from tests.reliability.checks import answers


def deaths_until_drained(service, prelude):
    """Keeps one worker running, as the supervisor does."""

    def drained():
        return not any(service.redis.xlen(service.prefix + name) for name in ("inbox", "feedback"))

    for deaths in range(3 * MAX_CRASHES):
        worker = service.start_worker(prelude, wait=False)
        eventually(lambda worker=worker: worker.poll() is not None or drained(), 120)
        if worker.poll() is None:
            service.stop_workers()
            return deaths
        declare_gone(service.namespace, worker.name)
    raise AssertionError("workers kept dying")


def dead_letters(service):
    return [json.loads(line) for line in service.cli("dead", "list", "--json").stdout.splitlines()]


@pytest.mark.slow
def test_a_text_that_kills_workers_is_isolated_answered_and_can_be_retried(idle):
    client = idle.client()
    client.feedback_many(samples()[:10], wait=False)
    deaths_until_drained(idle, "")
    texts = {f"id-{at}": "venom" if at == 7 else f"my invoice {at}" for at in range(15)}
    for id, text in texts.items():
        client.submit(text, id)
    assert deaths_until_drained(idle, preludes.dies_on("venom")) == MAX_CRASHES
    assert len(answers(idle)) == len(texts)
    codes = {each.id: each.code for each in answers(idle)}
    assert codes == dict.fromkeys(texts) | {"id-7": "poison"}
    [letter] = dead_letters(idle)
    assert (letter["queue"], letter["id"], letter["text"]) == ("inbox", "id-7", "venom")
    assert "bayesq dead list" in " ".join(idle.json("status")["problems"])
    assert "venom" not in idle.log()

    idle.start_worker()
    assert idle.json("dead", "retry", letter["entry"]) == {"retried": 1}
    assert client.result("id-7").status != "error"
    assert dead_letters(idle) == []


@pytest.mark.slow
def test_an_example_that_kills_learners_costs_none_of_its_neighbours(idle):
    client, examples = idle.client(), samples()
    for example in examples[:20]:
        client.feedback(**example, wait=False)
    batch = [*examples[20:40], {"text": "venom", "label": "snake"}, *examples[40:60]]
    columns = {f"{name}s": json.dumps([each[name] for each in batch]) for name in ("text", "label")}
    idle.redis.xadd(f"{idle.prefix}feedback", columns | {"reply_to": "me"})
    client.feedback_many(examples[60:], wait=False)
    assert deaths_until_drained(idle, preludes.dies_on("venom")) == MAX_CRASHES
    [receipt] = idle.entries("results:me")
    assert json.loads(receipt["codes"]) == [None] * 20 + ["poison"] + [None] * 20
    assert idle.store.metadata("default").state.examples == len(examples)
    assert [each["text"] for each in dead_letters(idle)] == ["venom"]

    idle.start_worker()
    assert idle.json("dead", "retry", "--all") == {"retried": 1}
    idle.drain()
    assert idle.store.metadata("default").state.generation.sizes()["snake"] == 1
    assert audit.verify(idle.store, "default")


def test_a_text_that_raises_fails_alone_and_stays_out_of_the_log(idle):
    worker, client = idle.start_worker(preludes.raises_on("venom")), idle.client()
    lessons = [*samples()[:5], {"text": "secret venom", "label": "snake"}, *samples()[5:10]]
    summary = client.feedback_many(lessons)
    assert [(at, receipt.code) for at, receipt in summary.rejected] == [(5, "poison")]
    results = client.classify_many(["my invoice", "secret venom", "my refund"])
    assert [each.code for each in results] == [None, "internal", None]
    assert worker.poll() is None
    assert "ValueError" in idle.log()
    assert "secret" not in idle.log()
    assert idle.json("dead", "drop", "--all") == {"dropped": 1}


def test_a_batch_that_is_all_poison_is_given_up_after_a_few_examples(idle):
    idle.start_worker(preludes.raises_on("venom"))
    summary = idle.client().feedback_many(
        {"text": f"venom {at}", "label": "a"} for at in range(500)
    )
    assert [receipt.code for _, receipt in summary.rejected] == ["poison"] * 500
    assert idle.log().count("ValueError while learning") <= 3 * MAX_CRASHES
    assert idle.redis.xlen(f"{idle.prefix}dead") == 500
