import pytest

from bayesq.admin import review
from bayesq.web import serving
from tests.harness import Server, Service, samples
from tests.web.support import STRANGE, STRANGE_CHINESE, fetch


@pytest.fixture
def doubtful(trained):
    """For a model that is unsure of every text that these tests send, even once it learned it."""
    trained.operate("set", options={"threshold": 1})
    return trained


@pytest.fixture
def queue(service, url, model):
    return lambda field="text": [i[field] for i in fetch(url, "/api/review", model=model).json]


def test_it_lists_one_models_unsure_texts_newest_first_and_once(service, trained, queue):
    other = service.client(f"{trained.model}-other")
    other.feedback_many(samples()[::10])
    assert other.classify("wwww").status == "unsure"
    trained.classify(STRANGE, id="old")
    list(trained.classify_many(["refund my payment", STRANGE_CHINESE, " "]))
    trained.classify(STRANGE, id="new")
    assert queue() == [STRANGE, STRANGE_CHINESE]
    assert queue("id")[0] == "new"


def test_a_label_by_id_takes_a_text_and_its_repeats_away(service, url, trained, queue):
    list(trained.classify_many([STRANGE_CHINESE, STRANGE, STRANGE]))
    id = queue("id")[0]
    fetch(url, "/api/feedback", {"model": trained.model, "id": id, "label": "new"})
    assert queue() == [STRANGE_CHINESE]
    example = service.store.examples(service.store.metadata(trained.model).state, [id])[id]
    assert (example.text, example.label, example.source) == (STRANGE, "new", "console")


def test_a_label_from_elsewhere_takes_a_text_away(trained, queue):
    list(trained.classify_many([STRANGE, STRANGE, STRANGE_CHINESE, "wwww"], ids="abcd"))
    trained.feedback("bug", id="a")
    trained.feedback("bug", text=STRANGE_CHINESE)
    trained.feedback("bug", id="d", text="the text, put right")
    assert queue() == []


def test_an_older_example_hides_only_its_own_text(doubtful, queue):
    doubtful.feedback_many([{"id": id, "text": "my", "label": "bug"} for id in "ab"], mode="train")
    results = doubtful.classify_many(["my", "my the"], ids="ab")
    assert [result.status for result in results] == ["unsure", "unsure"]
    assert queue("id") == ["b"]


def test_forgotten_replaced_and_expired_texts_are_gone(service, trained, queue):
    expired = trained.classify("wwww").id
    list(trained.classify_many([STRANGE, STRANGE_CHINESE], ids="ab"))
    assert len(queue()) == 3
    trained.forget("a")
    trained.classify("refund my payment", id="b")
    assert service.redis.delete(f"{service.prefix}record:{expired.partition('.')[0]}")
    assert queue() == []


def test_a_long_text_is_cut_between_characters_and_learned_whole(service, url, trained, queue):
    text = "q" + STRANGE_CHINESE * 20_000
    trained.classify(text, id="long")
    assert (queue(), queue("cut")) == ([text[: 1 + (review.EXCERPT_BYTES - 1) // 3]], [True])
    fetch(url, "/api/feedback", {"model": trained.model, "id": "long", "label": "bug"})
    assert queue() == []
    assert dict(service.store.walk(trained.model))["long"].text == text


def test_a_large_batch_is_reviewed_a_page_at_a_time(trained, queue):
    texts = [STRANGE_CHINESE + "鹉" * at for at in range(300)]
    list(trained.classify_many(texts))
    assert queue() == texts[::-1][: review.MOST_ITEMS]
    trained.feedback_many({"id": id, "label": "bug"} for id in queue("id"))
    assert queue() == texts[::-1][review.MOST_ITEMS : 2 * review.MOST_ITEMS]


def test_a_poll_reads_a_small_part_of_large_records(tmp_path):
    """On a server where nothing else reads, since the count of bytes is the whole server's."""
    with Server(tmp_path) as server, Service(server.url, tmp_path) as service:
        service.start_worker()
        client = service.client()
        client.feedback_many(samples(), mode="train")
        for _ in range(20):
            list(client.classify_many([STRANGE] * 1000))
        for _ in range(5):
            client.classify(f"{STRANGE} " * 80_000)
        service.stop_workers()
        with serving(service.namespace, "127.0.0.1", 0) as url:
            before = service.redis.info("stats")["total_net_output_bytes"]
            items = fetch(url, "/api/review", model="default").json
            assert service.redis.info("stats")["total_net_output_bytes"] - before < 1_000_000
    assert [item["cut"] for item in items] == [True, False]
