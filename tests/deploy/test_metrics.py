import pytest
from prometheus_client.parser import text_string_to_metric_families

from bayesq.web import serving
from tests.harness import Server, Service, samples
from tests.web.support import STRANGE, fetch, serve_process


def scrape(url, *kinds):
    """Values by name and sorted labels."""
    families = text_string_to_metric_families(fetch(url, "/metrics").text)
    return {
        (sample.name, *sorted(sample.labels.items())): sample.value
        for family in families
        if not kinds or family.type in kinds
        for sample in family.samples
    }


def series(values, name, **labels):
    return {
        key[1:]: value
        for key, value in values.items()
        if key[0] == f"bayesq_{name}" and set(labels.items()) <= set(key[1:])
    }


def total(values, name, **labels):
    found = series(values, name, **labels)
    assert found, (name, labels)
    return sum(found.values())


@pytest.fixture(scope="module")
def url(shared):
    with serving(shared.namespace, "127.0.0.1", 0) as url:
        yield url


def test_the_contracts_metrics_count_what_happened(url, trained):
    model, before = trained.model, scrape(url)
    list(trained.classify_many(["refund my payment", "我要退款", STRANGE, " "]))
    trained.feedback("billing", text="I want a refund")
    trained.feedback_many([{"text": "my parcel", "label": "bug"}, {"id": "absent", "label": "a"}])
    now = scrape(url)

    assert series(now, "classified_total", model=model) == {
        (("label", label), ("model", model), ("status", status)): count
        for label, status, count in [("billing", "ok", 2), ("", "unsure", 1), ("", "error", 1)]
    }
    assert series(now, "feedback_total", model=model) == {
        (("model", model), ("outcome", "added")): 90,
        (("model", model), ("outcome", "rejected")): 1,
    }
    assert series(now, "live_accuracy", model=model) == {(("model", model),): 0.5}
    assert series(now, "workers") == {(): 1}
    for name in "latency_seconds", "inbox_latency_seconds":
        assert total(now, f"{name}_count") - total(before, f"{name}_count") == 4
        assert total(now, f"{name}_bucket", le="+Inf") == total(now, f"{name}_count")
    assert total(now, "batch_size_sum") - total(before, "batch_size_sum") == 4
    assert total(now, "confidence_count", model=model) == 3
    assert total(now, "model_examples", model=model) == 90


def test_a_backlog_and_its_age_show_while_no_worker_runs(idle):
    seconds, _ = idle.redis.time()
    idle.redis.xadd(f"{idle.prefix}inbox", {"text": "a"}, id=f"{1000 * (seconds - 90)}-0")
    idle.redis.xadd(f"{idle.prefix}inbox", {"text": "b"})
    with serving(idle.namespace, "127.0.0.1", 0) as url:
        now = scrape(url)
    backlog = {labels[0]: value for labels, value in series(now, "backlog").items()}
    assert backlog == {("queue", "inbox"): 2} | {
        ("queue", name): 0 for name in ("bulk", "feedback", "jobs")
    }
    assert 90 <= total(now, "oldest_waiting_seconds", queue="inbox") < 300
    assert total(now, "workers") == total(now, "dead_lettered_total") == 0


def test_labels_past_the_200th_share_one_series(url, client):
    words = [f"word{at}" for at in range(230)]
    client.feedback_many({"text": word, "label": f"topic {at}"} for at, word in enumerate(words))
    assert len({result.label for result in client.classify_many(words)}) == 230
    now = scrape(url)
    labels = {dict(key)["label"] for key in series(now, "classified_total", model=client.model)}
    assert labels == {"(other)", *(f"topic {at}" for at in range(200))}
    assert total(now, "classified_total", model=client.model, label="(other)") == 30
    assert len(series(now, "live_label_accuracy", model=client.model)) == 200


def test_counters_are_equal_from_two_servers_and_outlive_every_restart(tmp_path):
    kinds = "counter", "histogram"
    with (
        Server(tmp_path, appendonly="yes", appendfsync="always") as server,
        Service(server.url, tmp_path) as service,
    ):
        with serve_process(service, tmp_path / "first.log") as first:
            service.start_worker()
            service.client().feedback_many(samples()[::4])
            list(service.client().classify_many(each["text"] for each in samples()))
            with serve_process(service, tmp_path / "second.log") as second:
                counted = scrape(first, *kinds)
                assert scrape(second, *kinds) == counted
        assert total(counted, "classified_total") == len(samples())
        service.stop_workers()
        server.kill()
        server.start()
        with serve_process(service, tmp_path / "third.log") as third:
            assert scrape(third, *kinds) == counted
