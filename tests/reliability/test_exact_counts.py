"""The counts are those of learning the surviving examples once, whoever learned them and when."""

from contextlib import ExitStack

import pytest

from bayesq.model_store.storage import audit
from tests import chaos
from tests.harness import Server, Service, eventually, samples
from tests.reliability import preludes
from tests.reliability.checks import answers, counted
from tests.reliability.tickets import NearMaxmemory, Tickets
from tests.reliability.workload import Workload

TIMEOUT = 0.3


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Two workers, one of which dawdles, at times for so long that it is taken for dead."""
    with ExitStack() as stack:
        folder = tmp_path_factory.mktemp("pair")
        server = stack.enter_context(Server(folder, rdbcompression="no"))
        service = stack.enter_context(Service(server.url, folder, worker_timeout=TIMEOUT))
        service.start_worker(preludes.delayed(seed=1, timeout=TIMEOUT))
        service.start_worker()
        yield service
        assert "Traceback" not in service.log()


def counts(service, model):
    store = service.store
    return service.redis.hgetall(store.keys.counts(store.metadata(model).state.generation.id))


@pytest.mark.parametrize("seed", range(5))
def test_any_sequence_of_feedback_equals_learning_the_survivors_once(pair, shared, model, seed):
    client, work = pair.client(model), Workload(seed, ids=25)
    client.operate("set")
    for _ in range(12):
        work.teach(client, 25)
        pair.drain()  # so that the lease goes to whichever worker comes first
    work.learn_survivors(shared.client(model))
    assert pair.digest(model) == shared.digest(model)
    assert counted(pair, "feedback", model) == work.outcomes

    before = counts(pair, model)
    assert len(list(client.classify_many(work.texts(3000)))) == 3000
    assert counts(pair, model) == before != {}

    for id in work.survivors:
        client.forget(id, wait=False)
    pair.drain()
    assert counts(pair, model) == {}
    assert pair.store.metadata(model).state.generation.sizes() == {}


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_of_texts_under_one_id_is_labelled_and_forgotten_in_its_order(
    pair, model, seed
):
    tickets = Tickets(pair, model, seed, ids=8)
    for _ in range(6):
        tickets.send(60)
        pair.drain()
    assert list(tickets.problems(pair)) == []


def test_rebuilding_and_importing_near_maxmemory_leave_a_service_that_answers(pair, tmp_path):
    near = NearMaxmemory(pair, tmp_path, seed=1)
    try:
        for room in 25, 8, 2:
            for work in near.rebuild, near.reimport:
                assert near.attempt(work, room) == []
    finally:
        pair.redis.config_set("maxmemory", 0)
    assert (near.outcomes[:2], near.outcomes[-2:]) == (["done"] * 2, ["no_room"] * 2)


def test_commits_that_come_too_late_change_nothing(pair, model):
    client, work, ids = pair.client(model), Workload(9, ids=25), []
    client.operate("set")
    before = len(pair.log())
    while not all(
        f"before {each}" in pair.log()[before:] for each in ("write_model", "lost_entries")
    ):
        assert len(ids) < 5000, "the worker never fell silent before both kinds of commit"
        work.teach(client, 5)
        ids += client.submit_many(work.texts(5), reply_to=model)
        pair.drain()
    assert [each.id for each in answers(pair, f"results:{model}")] == ids
    assert counted(pair, "feedback", model) == work.outcomes


def test_every_worker_reflects_feedback_once_it_is_acknowledged(pair, model):
    client = pair.client(model)
    client.feedback_many(samples())
    for label in "abcdef":
        client.feedback(label, text="quokka zebra marmoset", id="moving")
        assert {client.classify("quokka zebra marmoset").label for _ in range(5)} == {label}


def test_workers_of_two_versions_leave_each_others_counts_alone(idle, new_service):
    old, work, client = idle.start_worker(), Workload(1, ids=60), idle.client()
    work.teach(client, 100)
    idle.drain()
    generation = idle.store.metadata("default").state.generation
    steady, probes = idle.client("steady"), samples()[::4]
    steady.feedback_many(samples(), mode="train")

    def assert_right_answers():
        answered = [steady.classify(each["text"]) for each in probes]
        assert [(r.status, r.label) for r in answered] == [("ok", p["label"]) for p in probes]

    idle.start_worker(preludes.OTHER_ANALYZER)
    for _ in range(4):
        work.teach(client, 25)
        assert_right_answers()
    idle.drain()
    assert idle.store.metadata("default").state.generation.id == generation.id
    assert audit.verify(idle.store, "default")

    old.terminate()
    old.wait()
    assert_right_answers()
    work.teach(client, 100)
    idle.drain()
    eventually(lambda: not idle.store.metadata("default").state.building)
    assert idle.store.metadata("default").state.generation.fingerprint != generation.fingerprint
    clean = new_service()
    clean.start_worker(preludes.OTHER_ANALYZER)
    work.learn_survivors(clean.client())
    assert idle.digest() == clean.digest()
    assert " ERROR " not in idle.log()


def test_a_model_is_recounted_without_feedback_once_its_version_has_gone(idle):
    idle.start_worker()
    idle.client().feedback_many(samples())
    before = idle.digest()
    idle.stop_workers()
    idle.start_worker(preludes.OTHER_ANALYZER)
    eventually(lambda: idle.digest() != before)
    assert idle.store.metadata("default").state.examples == len(samples())


@pytest.mark.parametrize(
    ("words", "is_recounted"), [([], False), (["please"], False), (["退款"], True)]
)
def test_a_new_segmenter_recounts_only_models_with_chinese_word_lists(idle, words, is_recounted):
    idle.start_worker()
    client = idle.client()
    client.operate("set", recipe={"stop_words": words})
    client.feedback_many(samples())
    before = idle.store.metadata("default").state.generation.id
    idle.stop_workers()
    idle.start_worker(
        "from bayesq.model_store.text import recipe; old = recipe.version\n"
        "recipe.version = lambda name: '99' if name == 'rjieba' else old(name)"
    )
    client.feedback("billing", text="one more refund")
    assert (idle.store.metadata("default").state.generation.id != before) == is_recounted


@pytest.mark.slow
def test_a_short_chaos_run_finds_nothing_wrong(tmp_path):
    figures, problems = chaos.run(tmp_path, seed=7, texts=16_000, feedback=1600, faults=8)
    assert problems == []
    assert figures["texts"] == 16_000
