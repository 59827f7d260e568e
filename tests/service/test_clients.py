"""`Client` and `AsyncClient`: most tests run on each."""

import asyncio
import inspect
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle, islice

import numpy as np
import pytest

from bayesq.producer import AsyncClient, Client, ConfigError, NoWorker, Rejected, Unavailable
from tests.harness import clean_environment
from tests.service.helpers import FEW, sizes

TEXTS = ["refund my payment", "where is my parcel", "上传视频闪退"]
LABELS = ["billing", "delivery", "bug"]


def python(code, env):
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_importing_and_using_the_client_loads_no_numpy_tokenizer_or_compiler(service, taught):
    code = f"""
import sys
from bayesq.producer import Client
assert Client(model={taught.model!r}).classify("refund").label == "billing"
print(*{{name.partition(".")[0] for name in sys.modules}})
"""
    heavy = {"numpy", "scipy", "numba", "llvmlite", "jieba", "rjieba", "nltk", "rq", "matplotlib"}
    loaded = set(python(code, service.env))
    assert "redis" in loaded
    assert not heavy & loaded


def test_the_async_client_has_the_same_methods_and_arguments():
    def methods(kind):
        return {
            name: [(p.name, p.kind, p.default) for p in inspect.signature(f).parameters.values()]
            for name, f in inspect.getmembers(kind, inspect.isfunction)
            if not name.startswith("_")
        }

    assert methods(AsyncClient) == methods(Client)


def test_classify_returns_the_answer(either):
    result = either.classify("快递没有到", id="t-1", top=2)
    assert (result.id, result.status, result.label) == ("t-1", "ok", "delivery")
    assert (result.model, len(result.top), result.top[0][0]) == (either.model, 2, "delivery")


def test_a_bad_text_is_an_error_result_and_a_bad_argument_raises(either):
    for text, code in ("", "empty_text"), ("\ud800", "invalid_utf8"), ("a" * 2**20, "too_large"):
        result = either.classify(text)
        assert (result.status, result.code, result.label) == ("error", code, "")
    with pytest.raises(TypeError):
        either.classify(None)
    with pytest.raises(TypeError):
        either.classify_many("one text")
    with pytest.raises(ConfigError, match="id"):
        either.submit("refund", id="")
    with pytest.raises(Rejected, match="top"):
        either.classify("refund", top=-1)


def test_classify_many_answers_any_iterable_in_order(either):
    results = list(either.classify_many(islice(cycle(TEXTS), 9000)))
    assert [each.label for each in results] == LABELS * 3000
    assert len({each.id for each in results}) == 9000
    assert [each.label for each in either.classify_many(np.array(TEXTS))] == LABELS
    assert list(either.classify_many([])) == []


def test_classify_many_gives_the_answers_of_classify(either):
    texts = [*TEXTS, "refund for my parcel", "zzzz", ""]

    def told(results):
        return [(each.status, each.label, each.confidence, each.code) for each in results]

    assert told(either.classify_many(texts)) == told(map(either.classify, texts))


def test_classify_many_reads_only_a_little_ahead_of_an_endless_source(service, either):
    taken = count()
    results = either.classify_many(f"refund {next(taken)}" for _ in count())
    assert next(results).label == "billing"
    assert next(taken) < 100_000
    results.close()
    assert either.classify("where is my parcel").label == "delivery"


def test_odd_items_in_a_batch_fail_alone(either):
    texts = ["refund", None, float("nan"), b"refund", "\ud800", ["refund"], "parcel"]
    results = list(either.classify_many(texts))
    assert [each.label for each in results] == ["billing", "", "", "", "", "", "delivery"]
    assert {each.status for each in results[1:-1]} == {"error"}


def test_ids_come_beside_the_texts_or_with_them(either):
    assert [each.id for each in either.classify_many(TEXTS, ids=["a", "b", 3])] == ["a", "b", "3"]
    items = [{"text": "refund", "id": "x"}, {"text": "parcel"}]
    first, second = either.classify_many(items)
    assert (first.id, first.label, second.label) == ("x", "billing", "delivery")
    mixed = ["refund", {"text": "parcel", "id": "y"}]
    for order in 1, -1:
        first, second = list(either.classify_many(mixed[::order]))[::order]
        assert (first.label, second.label, second.id) == ("billing", "delivery", "y")
    for ids in ["a"], ["a", "b", "c", "d"]:
        with pytest.raises(ConfigError, match="differ in length"):
            list(either.classify_many(TEXTS, ids=ids))


def test_a_dry_text_is_not_retained(either):
    [result] = either.classify_many(["refund"], dry=True)
    with pytest.raises(Rejected, match="send the text"):
        either.feedback("billing", id=result.id)


def test_feedback_is_applied_when_the_call_returns(service, either):
    result = either.classify("zebra crossing")
    assert either.feedback("roads", id=result.id).outcome == "added"
    assert either.classify("zebra crossing").label == "roads"
    assert [word.word for word in either.explain("Zebra crossing").for_label()] != []
    assert either.forget(result.id) is True
    assert either.forget(result.id) is False
    assert "roads" not in sizes(service, either.model)


def test_feedback_many_lists_what_was_rejected_by_position(service, either):
    examples = [
        {"text": f"text {n}", "label": "" if n in (3, 2200) else n % 2} for n in range(2500)
    ]
    summary = either.feedback_many(iter(examples))
    assert summary.outcomes == {"added": 2498, "rejected": 2}
    assert [(at, each.code) for at, each in summary.rejected] == [
        (3, "invalid_label"),
        (2200, "invalid_label"),
    ]
    assert sizes(service, either.model)["0"] == 1249


def test_without_waiting_calls_return_once_queued(connect, idle):
    client = connect(idle)
    assert client.feedback_many(FEW, wait=False) is None
    assert client.feedback("roads", text="zebra crossing", wait=False) is None
    assert client.forget(text=FEW[0]["text"], wait=False) is None
    idle.start_worker()
    idle.drain()
    assert sizes(idle, "default") == {"billing": 2, "bug": 3, "delivery": 3, "roads": 1}


def test_with_no_worker_a_waiting_call_says_so_long_before_its_timeout(connect, idle):
    with pytest.raises(NoWorker, match="bayesq worker"):
        connect(idle, timeout=3600).classify("refund")


def test_with_no_url_the_client_starts_nothing_and_says_how_to(tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", clean_environment(BAYESQ_DATA_DIR=tmp_path / "data"))
    with Client() as client, pytest.raises(Unavailable, match="bayesq up"):
        client.classify("refund")
    assert not (tmp_path / "data").exists()


def test_threads_sharing_a_client_each_get_their_own_answers(taught):
    def ask(number):
        one = taught.classify(TEXTS[number % 3], id=f"t-{number}")
        many = list(taught.classify_many([TEXTS[number % 3]] * 20))
        return one.id, {each.label for each in (one, *many)}

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(ask, range(200)))
    assert answers == [(f"t-{number}", {LABELS[number % 3]}) for number in range(200)]


def test_forks_sharing_a_used_client_each_get_their_own_answers(service, taught):
    code = f"""
import os
from bayesq.producer import Client
client, texts, labels = Client(model={taught.model!r}), {TEXTS!r}, {LABELS!r}
client.classify("refund")

def ask(n):
    ids = [client.submit(texts[n]) for _ in range(20)]
    results = [*map(client.result, ids), *(client.classify(texts[n]) for _ in ids)]
    assert {{each.label for each in results}} == {{labels[n]}}
    os.write(1, " ".join([*ids, ""]).encode())

children = []
for n in (1, 2):
    if not (pid := os.fork()):
        ask(n)
        client.close()
        os._exit(0)
    children.append(pid)
ask(0)
assert [os.waitpid(pid, 0)[1] for pid in children] == [0, 0]
assert client.classify("refund").label == "billing"
"""
    assert len(set(python(code, service.env))) == 60


def test_tasks_share_an_async_client_which_also_takes_async_iterables(service, model):
    async def slowly(items):
        for item in items:
            await asyncio.sleep(0)
            yield item

    async def main():
        async with AsyncClient(model=model, settings=service.settings) as client:
            await client.feedback_many(slowly(FEW))
            streamed = [each async for each in client.classify_many(slowly(TEXTS * 500))]
            return streamed, await asyncio.gather(*map(client.classify, TEXTS * 30))

    streamed, gathered = asyncio.run(main())
    assert [each.label for each in streamed] == LABELS * 500
    assert [each.label for each in gathered] == LABELS * 30


def test_a_cancelled_call_leaves_the_async_client_usable(service, taught):
    async def main():
        async with AsyncClient(model=taught.model, settings=service.settings) as client:
            labels = []
            for turns in range(30):
                task = asyncio.create_task(client.classify("refund my payment"))
                for _ in range(turns):
                    await asyncio.sleep(0)
                task.cancel()
                await asyncio.gather(task, return_exceptions=True)
                labels.append((await client.classify("where is my parcel")).label)
            return labels

    assert asyncio.run(main()) == ["delivery"] * 30
