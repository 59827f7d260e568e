"""Workers that die or freeze, and a Redis that restarts, forgets or loses replies."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from bayesq.model_store.storage import audit
from tests.harness import eventually, samples
from tests.reliability import preludes
from tests.reliability.checks import answers, counted, holders, wait_until_frozen
from tests.reliability.proxy import Proxy
from tests.reliability.workload import Workload


def frozen_on_a_text(service, prelude=""):
    frozen = service.start_worker(prelude + preludes.freezes_once_on("icicle"))
    client = service.client()
    client.feedback_many(samples()[:10], mode="train")
    client.submit("an icicle", "cold")
    wait_until_frozen(frozen)
    assert holders(service) == {frozen.name}
    return frozen, client


def wake_and_stop(worker):
    worker.send_signal(signal.SIGCONT)
    worker.terminate()  # it finishes what it has in hand first
    assert worker.wait(30) == 0


def test_another_worker_finishes_what_a_killed_one_held(new_service):
    service = new_service(worker_timeout=0.5)
    doomed, client = frozen_on_a_text(service)
    doomed.kill()
    service.start_worker()
    assert client.result("cold").status != "error"
    assert [each.id for each in answers(service)] == ["cold"]

    def consumers():
        found = service.redis.xinfo_consumers(f"{service.prefix}inbox", "workers")
        return [each["name"].decode() for each in found]

    eventually(lambda: doomed.name not in consumers())


@pytest.mark.parametrize(("unguarded", "times"), [((), 1), (("answer",), 2)])
def test_only_the_guard_keeps_a_thawed_worker_from_answering_again(new_service, unguarded, times):
    service = new_service(worker_timeout=0.5)
    frozen, client = frozen_on_a_text(service, preludes.without_guards(*unguarded))
    service.start_worker()
    client.result("cold")
    wake_and_stop(frozen)
    assert len(answers(service)) == counted(service, "classified").total() == times


def test_a_thawed_learner_cannot_undo_a_later_forget(new_service):
    service = new_service(worker_timeout=0.5)
    frozen, client = service.start_worker(preludes.freezes_once_on("icicle")), service.client()
    client.feedback_many(samples()[:10])
    before = service.digest()
    client.feedback("cold", text="an icicle", id="late", wait=False)
    wait_until_frozen(frozen)
    service.start_worker()
    assert client.forget("late")
    wake_and_stop(frozen)
    assert service.digest() == before
    assert counted(service, "feedback") == {"added": 11, "forgotten": 1}
    assert " ERROR " not in service.log()


def test_workers_and_waiting_clients_ride_out_a_restart(new_server, new_service):
    server = new_server(appendonly="yes", appendfsync="always")
    service = new_service(server.url)
    worker, client, work = service.start_worker(), service.client(), Workload(1)
    client.feedback_many(samples())

    def texts():
        for at, text in enumerate(work.texts(12_000)):
            if at in (3000, 9000):  # with several entries under way
                wait(restarts)
                server.kill()
                restarts.append(pool.submit(server.start))
            yield text

    restarts = []
    with ThreadPoolExecutor(1) as pool:
        assert sum(each.status != "error" for each in client.classify_many(texts())) == 12_000
    assert [each.result() for each in restarts] == [None, None]
    assert counted(service, "classified").total() == 12_000
    assert worker.poll() is None


def test_a_flushed_script_cache_goes_unnoticed(new_server, new_service):
    service = new_service(new_server().url)
    service.start_worker()
    client = service.client()
    for example in samples()[:5]:
        service.redis.script_flush()
        assert client.feedback(**example).outcome == "added"
        service.redis.script_flush()
        assert client.classify(example["text"]).status != "error"
    assert service.log() == ""


def test_a_client_whose_replies_are_dropped_is_served_once(stack, server, idle, new_service):
    idle.start_worker()
    proxy = stack.enter_context(Proxy(server.port))
    client = new_service(proxy.url, namespace=idle.name).client()
    proxy.drop_replies(b"unlucky", 2)
    assert client.feedback("a", text="unlucky lesson").outcome == "added"
    proxy.drop_replies(b"unlucky", 2)
    client.submit("unlucky text", "one")
    proxy.drop_replies(b"XREAD", 2)
    assert client.classify("another").status == "unsure"
    idle.drain()
    assert proxy.dropped == 6
    assert [each.id for each in answers(idle)] == ["one"]
    assert counted(idle, "classified").total() == 2
    assert counted(idle, "feedback") == {"added": 1}


def test_a_worker_whose_replies_are_dropped_serves_everything_once(stack, server, new_service):
    proxy = stack.enter_context(Proxy(server.port))
    service = new_service(proxy.url)
    direct, work = new_service(namespace=service.name), Workload(2, ids=20)
    worker, client, ids = service.start_worker(), direct.client(), []
    client.operate("set")
    for marker in b"XREADGROUP", b"write_model", b"lost_entries":  # take, learn and answer
        due = proxy.dropped + 3
        proxy.drop_replies(marker, 3)
        while proxy.dropped < due:
            assert len(ids) < 1000, "no reply was dropped"
            work.teach(client, 10)
            ids += client.submit_many(work.texts(10))
            direct.drain()
    assert sorted(each.id for each in answers(direct)) == sorted(ids)
    assert counted(direct, "feedback") == work.outcomes
    assert audit.verify(direct.store, "default")
    assert worker.poll() is None


def test_a_raw_retry_is_known_by_its_token(service, trained, model):
    fields = {"model": model, "reply_to": model, "id": "x", "text": "my invoice"}
    for token in "first", "first", "second", "first":
        service.redis.xadd(f"{service.prefix}inbox", fields | {"token": token})
        service.drain()
    assert [each["token"] for each in service.entries(f"results:{model}")] == ["first", "second"]


def test_a_worker_ahead_of_a_restored_redis_notices(new_server, new_service):
    server = new_server()
    service = new_service(server.url)
    worker, client = service.start_worker(), service.client()
    client.feedback_many(samples()[:15])
    service.redis.save()
    client.feedback("lost", text="quokka marmoset")
    assert client.classify("quokka marmoset").label == "lost"
    worker.send_signal(signal.SIGSTOP)
    server.kill()
    server.start()
    # Another worker brings the model to the same version number, with other counts.
    other = service.start_worker()
    client.feedback("kept", text="quokka marmoset")
    other.terminate()
    other.wait()
    worker.send_signal(signal.SIGCONT)
    assert client.classify("quokka marmoset").label == "kept"
    client.feedback("later", text="tapir")
    assert audit.verify(service.store, "default")


def test_a_copy_that_ran_past_its_turn_notices_a_restore(new_server, new_service, tmp_path):
    server, trigger = new_server(), tmp_path / "trigger"
    service = new_service(server.url, worker_timeout=0.5)
    worker, client = (
        service.start_worker(preludes.freezes_around_one_sync(trigger)),
        service.client(),
    )
    client.feedback_many(samples()[:15])
    client.classify("so that it holds a copy")
    trigger.touch()
    client.feedback("kept", text="tapir", wait=False)
    wait_until_frozen(worker)  # it knows of this write, and is about to read the log
    other = service.start_worker()
    service.drain()
    service.redis.save()
    client.feedback("lost", text="quokka marmoset")
    other.terminate()
    other.wait()
    worker.send_signal(signal.SIGCONT)
    wait_until_frozen(worker)
    server.kill()
    server.start()
    worker.send_signal(signal.SIGCONT)
    restored, kept = client.classify_many(["quokka marmoset", "tapir"], top=100)
    assert (kept.status, kept.label) == ("ok", "kept")
    assert "lost" not in dict(kept.top)
    assert (restored.status, restored.code) == ("unsure", None)


def test_a_worker_that_slept_through_a_delete_serves_the_new_model(new_service):
    service = new_service(worker_timeout=0.5)
    sleeper, client = service.start_worker(), service.client()
    client.feedback_many([{"text": "apple", "label": "old"}, {"text": "pear", "label": "older"}])
    assert client.classify("apple").label == "old"
    sleeper.send_signal(signal.SIGSTOP)
    other = service.start_worker()
    client.operate("delete")
    client.feedback_many([{"text": "apple", "label": "new"}, {"text": "pear", "label": "newer"}])
    other.terminate()
    other.wait()
    sleeper.send_signal(signal.SIGCONT)
    assert client.classify("apple").label == "new"


def test_a_script_that_keeps_failing_on_feedback_makes_a_dead_letter(idle):
    idle.start_worker()
    broken, other = idle.client("broken", timeout=20), idle.client("other", timeout=20)
    broken.feedback_many(samples()[:5], mode="train")
    idle.redis.set(idle.keys.counts(idle.store.metadata("broken").state.generation.id), "no hash")
    assert broken.feedback_many(samples()[5:6], mode="train").rejected[0][1].code == "poison"
    assert other.feedback("a", text="goes on").outcome == "added"
    assert "WRONGTYPE" in idle.log()
    assert "retrying" not in idle.log()


def test_a_key_that_no_answer_can_go_to_stops_the_worker_with_the_reason(idle):
    idle.redis.set(idle.keys.results, "no stream")
    idle.client().submit("text")
    assert idle.start_worker(wait=False).wait(60) == os.EX_CONFIG
    assert f"{idle.keys.results} is not a stream" in idle.log()
    assert idle.redis.xlen(idle.keys.inbox) == 1


def test_upkeep_and_recovery_go_on_after_the_clock_steps_back(new_service):
    service, future = new_service(worker_timeout=0.5), 600_000
    service.client().feedback("a", text="text", wait=False)
    service.redis.set(service.keys.upkeep, 1, px=future)
    service.redis.zadd(service.keys.workers, {"gone": 1000 * service.redis.time()[0] + future})
    service.redis.hset(service.keys.learner, "owner", "gone")
    service.start_worker()
    service.drain(20)
