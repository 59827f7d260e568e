"""This version opens the saved samples of every format, whole. `make_samples.py` makes them."""

import base64
import json

import pytest

from bayesq.model_store.storage import archive, audit
from bayesq.model_store.text.recipe import fingerprint
from bayesq.producer import Rejected
from bayesq.protocol.scripts import FORMAT
from tests.formats.make_samples import FOLDER, MODEL, PROBES
from tests.harness import Server, Service, eventually
from tests.service.helpers import FEW, digest_of, stored

# However old the samples are by now, nothing in them is due to be dropped.
NO_EXPIRY = "from bayesq.model_store.storage import examples; examples.HISTORY_AGE = 2**53"


@pytest.fixture
def fresh(tmp_path):
    with (
        Server(tmp_path) as server,
        Service(server.url, tmp_path, namespace="bayesq", retention_seconds=1e9) as service,
    ):
        yield service
        assert " ERROR " not in service.log()


def restore(redis, dump):
    def decode(value):
        return base64.b64decode(value["base64"]) if "base64" in value else value

    for saved in json.loads(dump, object_hook=decode):
        key, value = saved["key"], saved["value"]
        match saved["type"]:
            case "string":
                redis.set(key, value)
            case "hash":
                redis.hset(key, mapping=dict(value))
            case "list":
                redis.rpush(key, *value)
            case "set":
                redis.sadd(key, *value)
            case "zset":
                redis.zadd(key, dict(value))
            case _:
                for id, fields in value["entries"] or [(value["last"], [("", "")])]:
                    redis.xadd(key, dict(fields), id, len(value["entries"]), approximate=False)
                for group, delivered in value["groups"]:
                    redis.xgroup_create(key, group, delivered)


def expected_of(path):
    return json.loads(path.with_suffix(".expected").read_text("utf-8"))


def assert_same_model(service, expected):
    store = service.store
    metadata = store.metadata(MODEL)
    assert stored(service, MODEL) == {id: tuple(each) for id, each in expected["examples"].items()}
    versions = store.examples(metadata.state, ["corrected"])["corrected"].versions()
    assert [(each.label, each.text, each.source) for each in versions] == [
        ("bug", "charged twice", "clumsy"),
        ("delivery", "charged twice", "clumsy"),
        ("billing", "I was charged twice", "careful"),
    ]
    recipe, options = store.recipe(metadata.state.generation), metadata.options
    assert (recipe.stop_words, recipe.dictionary) == (("please",), (("闪退", 9),))
    assert (options.threshold, options.window, options.tuning.examples) == (0.6, 1000, 10)
    assert options.locked_labels == ["billing", "bug", "delivery"]


def assert_same_answers(service, expected):
    results = service.client(MODEL).classify_many(PROBES)
    assert [[each.status, each.label, each.reply] for each in results] == expected["answers"]


def test_the_current_formats_have_samples():
    assert (FOLDER / f"export-{archive.FORMAT}.jsonl").is_file()
    assert (FOLDER / f"dump-{FORMAT}.json").is_file()


@pytest.mark.parametrize("path", sorted(FOLDER.glob("export-*.jsonl")), ids=lambda path: path.name)
def test_a_saved_export_is_imported_whole(fresh, path):
    expected = expected_of(path)
    fresh.start_worker(NO_EXPIRY)
    fresh.cli("model", "import", path, "--model", MODEL)
    assert_same_model(fresh, expected)
    assert_same_answers(fresh, expected)
    assert fresh.client(MODEL).feedback_many(
        [FEW[0] | {"label": "bug"}], mode="train"
    ).outcomes == {"replaced": 1}


@pytest.mark.parametrize("path", sorted(FOLDER.glob("export-*.jsonl")), ids=lambda path: path.name)
def test_the_same_analyzer_still_gives_the_same_counts(idle, path):
    """If this fails, features changed: raise the preset's revision in text/recipe.py."""
    expected = expected_of(path)
    if expected["fingerprint"] != fingerprint("default"):
        pytest.skip("another analyzer made this sample")
    idle.start_worker()
    idle.cli("model", "import", path)
    assert idle.digest() == expected["digest"]


@pytest.mark.parametrize("path", sorted(FOLDER.glob("dump-*.json")), ids=lambda path: path.name)
@pytest.mark.parametrize("counted_by", ["the analyzer that it names", "an analyzer that is gone"])
def test_a_saved_server_carries_on_where_it_stopped(fresh, path, counted_by):
    expected, client, store = expected_of(path), fresh.client(MODEL), fresh.store
    dump = path.read_text("utf-8")
    assert expected["fingerprint"] in dump
    restore(
        fresh.redis, dump.replace(expected["fingerprint"], "old") if "gone" in counted_by else dump
    )
    assert_same_model(fresh, expected)
    assert fresh.digest(MODEL) == expected["digest"]
    assert store.live_accuracy(store.metadata(MODEL).state)[0].sample_size
    assert fresh.json("rejected")["id"] == "rejected"
    assert client.result("retained").label == "delivery"

    fresh.start_worker(NO_EXPIRY)
    eventually(lambda: len(fresh.entries("results")) == 4)
    fresh.drain()
    unread = {each.id for each in client.results("router", timeout=0.01)}
    assert unread == {"unread", "waiting", "job"}
    client.feedback("delivery", id="retained")
    examples = stored(fresh, MODEL)
    assert examples["retained"] == ("the courier came twice", "delivery")
    assert examples["queued"] == ("the screen stays black", "bug")
    with pytest.raises(Rejected, match="locked"):
        client.feedback("unheard of", text="zebra")
    assert_same_answers(fresh, expected)
    assert audit.verify(store, MODEL)
    for id in examples:
        assert client.forget(id)
    assert fresh.digest(MODEL) == digest_of(fresh, [], preset="vote")
