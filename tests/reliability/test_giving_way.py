"""Short of memory, the service finds its own way out: by dropping, refusing or freeing."""

import json
import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from bayesq.model_store.storage import archive, audit
from bayesq.producer import Busy, Rejected, Timeout
from tests.harness import eventually, samples
from tests.reliability.test_maxmemory import is_paused
from tests.reliability.tickets import fill_to, wordy
from tests.service.helpers import FEW, stored


@pytest.fixture
def service(new_server, new_service):
    """With a small model, which must go on answering whatever happens to the others."""
    service = new_service(new_server().url)
    service.start_worker()
    small = service.client("small", timeout=10)
    small.feedback_many(FEW, mode="train")
    yield service
    assert small.classify("refund my payment").label == "billing"
    assert small.feedback("billing", text="one more refund").outcome == "added"
    assert " ERROR " not in service.log()


@pytest.fixture
def large(service):
    client = service.client("large", timeout=10)
    client.feedback_many(wordy(1200), mode="train")
    service.redis.delete(*service.redis.keys(f"{service.prefix}model:*:log"))  # as when it expires
    return client


def test_a_rebuild_that_cannot_fit_is_refused_with_the_figures(service, large):
    fill_to(service, 0.65)
    for op, arguments in ("set", {"recipe": {"stop_words": ["a"]}}), ("repair", {}):
        with pytest.raises(Rejected, match=r"needs about [\d.]+ MB.* [\d.]+ MB") as refusal:
            large.operate(op, **arguments)
        assert refusal.value.code == "no_room"
    assert not service.store.metadata("large").state.building


def test_a_rebuild_that_outgrows_its_estimate_is_given_up(service, tmp_path):
    client = service.client("large")
    client.operate("set", recipe={"preset": "vote"})  # a tenth of the default's counts
    client.feedback_many(wordy(2500), mode="train")
    fill_to(service, 0.3)
    before = service.digest("large")
    done = service.cli("model", "set", "--model", "large", "--preset", "default", check=False)
    assert (done.returncode, "maxmemory" in done.stderr) == (1, True)
    assert service.digest("large") == before
    assert len(service.redis.keys(f"{service.prefix}counts:*")) == 2


def test_setting_the_recipe_back_ends_a_rebuild(idle):
    idle.start_worker()
    idle.client().feedback_many(wordy(50), mode="train")
    idle.stop_workers()
    generation = idle.store.metadata("default").state.generation.id
    for words in ["a"], []:
        args = json.dumps({"recipe": {"stop_words": words}})
        idle.redis.xadd(idle.keys.feedback, {"op": "set", "args": args})
    idle.start_worker()
    idle.drain()
    state = idle.store.metadata("default").state
    assert (state.generation.id, state.building) == (generation, None)


def test_an_import_that_cannot_fit_is_refused_before_it_writes(service, large, tmp_path):
    service.cli("model", "export", tmp_path / "large.jsonl", "--model", "large")
    service.cli("model", "tune", "--model", "large")  # so that nothing else writes meanwhile
    fill_to(service, 0.5)
    epoch = service.store.epoch()
    done = service.cli(
        "model", "import", tmp_path / "large.jsonl", "-y", "-m", "large", check=False
    )
    assert "needs about" in done.stderr
    assert service.store.epoch() == epoch
    fill_to(service, 0.3)
    service.cli("model", "import", tmp_path / "large.jsonl", "--yes", "--model", "large")


def test_an_import_that_fits_waits_for_retained_texts_to_give_way(service, tmp_path):
    archive.export_model(service.store, "small", tmp_path / "small.jsonl")
    service.client("small").submit_many(secrets.token_hex(500) for _ in range(20_000))
    service.drain()
    service.stop_workers()
    fill_to(service, 1.05)
    with ThreadPoolExecutor(1) as pool:
        staging = pool.submit(archive.stage_model, service.store, tmp_path / "small.jsonl", "copy")
        eventually(lambda: "errorstat_OOM" in service.redis.info("errorstats"))
        service.start_worker()
    assert service.client("copy").operate("import", id=staging.result().id) == len(FEW)


def test_a_staged_import_that_nobody_finishes_gives_way(service, large, tmp_path):
    archive.export_model(service.store, "large", tmp_path / "large.jsonl")
    staged = archive.stage_model(service.store, tmp_path / "large.jsonl", "large")
    fill_to(service, 0.95)
    eventually(lambda: not service.redis.exists(service.keys.staged))
    with pytest.raises(Rejected, match="cleared"):
        large.operate("import", id=staged.id)
    assert audit.verify(service.store, "large")


def test_an_import_that_is_interrupted_while_it_waits_leaves_no_copy(idle, start_cli, tmp_path):
    idle.start_worker()
    idle.client().feedback_many(FEW)
    idle.cli("model", "export", tmp_path / "a.jsonl")
    idle.redis.zadd(idle.keys.workers, {"a busy learner": 1000 * idle.redis.time()[0] + 4000})
    idle.redis.hset(idle.keys.learner, "owner", "a busy learner")
    command = start_cli("model", "import", tmp_path / "a.jsonl", "--yes", env=idle.env)
    eventually(lambda: idle.redis.xlen(idle.keys.feedback))
    command.terminate()
    command.wait(30)
    assert not idle.redis.exists(idle.keys.staged)


@pytest.mark.parametrize("way", ["window", "revert", "delete"])
def test_whatever_frees_memory_runs_during_a_pause(service, large, way):
    large.feedback_many(wordy(1200, seed=1), source="clumsy", mode="overwrite")
    large.feedback_many(
        [each | {"id": f"x{each['id']}"} for each in wordy(900, 2)], source="clumsy"
    )
    service.redis.delete(*service.redis.keys(f"{service.prefix}model:*:log"))
    fill_to(service, 0.9)
    eventually(lambda: is_paused(service))
    service.redis.xadd(service.keys.feedback, {"model": "large", "text": "it waits", "label": "a"})
    if way == "window":
        service.cli("model", "set", "--model", "large", "--window", 100, "--yes")
    elif way == "revert":
        large.operate("revert", source="clumsy")
    else:
        large.operate("delete")
    service.drain()
    metadata = service.store.find("large")
    assert (metadata and metadata.state.examples) == {"window": 100, "revert": 1201}.get(way)


def test_deleting_a_model_takes_its_queued_feedback_along(service):
    service.stop_workers()
    client = service.client("large", timeout=10)
    client.feedback("a", text="first", wait=False)
    service.start_worker()
    service.drain()
    service.stop_workers()
    batch = {"texts": json.dumps(["x" * 20_000] * 25), "labels": json.dumps(["a"] * 25)}
    for _ in range(40):
        service.redis.xadd(service.keys.feedback, {"model": "large", "reply_to": "me", **batch})
    fill_to(service, 0.93)
    service.redis.set(service.keys.paused, "as a worker has left it")
    service.start_worker()
    client.operate("delete")
    service.drain()
    assert service.store.names() == ["small"]
    assert len(service.entries("results:me")) == 40


def test_a_model_that_learns_too_much_stops_learning_and_stops_no_text(service):
    service.redis.config_set("maxmemory", "24mb")
    client, small = service.client("large", timeout=4), service.client("small", timeout=10)
    with pytest.raises((Busy, Timeout), match="maxmemory"):
        client.feedback_many(wordy(20_000), mode="train")
    assert small.classify("refund my payment").label == "billing"
    assert "maxmemory" in " ".join(service.json("status")["problems"])
    assert service.client("large").operate("delete") > 0


def test_retained_texts_and_answers_give_way_before_intake_pauses(service, large):
    fill_to(service, 0.68)
    client = service.client("small", timeout=10)
    for _ in range(40):
        for size in 100, 1100:  # the inbox and bulk
            client.submit_many(secrets.token_hex(100) for _ in range(size))
    ticket = client.submit("refund my payment")
    service.drain()
    limit = service.redis.info("memory")["maxmemory"]
    eventually(lambda: service.redis.info("memory")["used_memory"] < 0.85 * limit)
    assert client.feedback("billing", id=ticket).outcome == "added"


def test_retry_tokens_give_way_too(service):
    served = 1000 * service.redis.time()[0] - 60_000
    for start in range(0, 90_000, 5000):
        tokens = [f"{n:024} 1234abcd" for n in range(start, start + 5000)]
        service.redis.hset(service.keys.tokens("inbox"), mapping=dict.fromkeys(tokens, "1-1"))
        service.redis.rpush(service.keys.token_order("inbox"), *(f"{served} {t}" for t in tokens))
    fill_to(service, 0.9)
    eventually(lambda: service.redis.hlen(service.keys.tokens("inbox")) < 45_000)
    assert service.redis.hexists(service.keys.tokens("inbox"), tokens[-1])


def test_a_busy_model_pushes_out_only_its_own_texts_and_status_says_so(new_service):
    service = new_service(retention_bytes=300_000)
    service.start_worker()
    quiet, busy = service.client("quiet"), service.client("busy")
    for client in quiet, busy:
        client.feedback_many(FEW, mode="train")
    quiet.classify("refund my order", id="ticket")
    assert service.json("status")["problems"] == []
    for number in range(40):
        list(
            busy.classify_many(
                [secrets.token_hex(100)] * 100, ids=range(100 * number, 100 * number + 100)
            )
        )
        list(service.client(f"unknown-{number}").classify_many([secrets.token_hex(100)] * 100))
    assert quiet.feedback("billing", id="ticket").outcome == "added"
    assert busy.feedback("billing", id="3999").outcome == "added"
    status = service.json("status")
    [problem] = status["problems"]
    assert ("'busy'" in problem, "BAYESQ_RETENTION_BYTES" in problem) == (True, True)
    assert status["retention"]["inbox"]["bytes"] <= 300_000
    with pytest.raises(Rejected, match="no retained"):
        busy.feedback("billing", id="1")


def test_a_long_text_is_retained_compactly_and_comes_back_whole(idle):
    idle.start_worker()
    mail = "\n".join(each["text"] for each in samples())
    idle.client().classify(mail, id="mail")
    [record] = idle.redis.keys(f"{idle.prefix}record:*")
    assert idle.redis.strlen(record) < 0.75 * len(mail.encode())
    idle.client().feedback("a", id="mail")
    assert stored(idle, "default") == {"mail": (mail, "a")}
    idle.client().forget("mail")
    assert idle.redis.get(record).endswith(b"\xff" * 1000)
