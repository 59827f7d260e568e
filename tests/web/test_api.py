from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesq.admin.traffic import Sample
from bayesq.producer import Word
from bayesq.web.trial import pieces
from tests.harness import eventually
from tests.web.conftest import serve
from tests.web.support import STRANGE, fetch


def test_trying_a_text_weighs_its_words_and_retains_nothing(service, url, trained):
    text = "🙂𠮷 xylophone refund 🙂 退款"
    trial = fetch(url, "/api/explain", {"model": trained.model, "text": text}).json
    assert trial["result"]["label"] == trial["result"]["top"][0][0] == "billing"
    assert "".join(piece for piece, _ in trial["pieces"]) == text
    assert {piece for piece, weight in trial["pieces"] if weight > 0.2} == {"refund", "退款"}
    assert not service.keys_holding("xylophone")
    assert f'model="{trained.model}",status' not in fetch(url, "/metrics").text


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(), st.lists(st.tuples(st.integers(0, 20), st.integers(0, 5), st.floats(-9, 9))))
def test_pieces_always_join_to_the_text(text, spans):
    cut = pieces(text, [Word(at, at + size, score, 0) for at, size, score in sorted(spans)])
    assert "".join(piece for piece, _ in cut) == text
    assert all(abs(weight) <= 1 for _, weight in cut)


@pytest.mark.parametrize(
    ("path", "body", "code"),
    [
        ("explain", b"{", "bad_request"),
        ("explain", b"[]", "bad_request"),
        ("explain", b'{"model": "m", "text": "\xff"}', "bad_request"),
        ("explain", {"model": "m", "text": "\ud800"}, "bad_request"),
        ("explain", {"model": "m\n", "text": "a"}, "bad_request"),
        ("explain", {"model": "m", "text": " "}, "empty_text"),
        ("explain", {"model": "absent", "text": "a"}, "unknown_model"),
        ("feedback", {"model": "m", "label": "a"}, "bad_request"),
        ("feedback", {"model": "m", "label": " ", "text": "a"}, "invalid_label"),
        ("feedback", {"model": "m", "label": "a", "id": "absent"}, "unknown_id"),
        ("review", None, "bad_request"),
    ],
)
def test_bad_input_gets_a_code_and_a_message(service, url, path, body, code):
    reply = fetch(url, f"/api/{path}", body)
    assert reply.status in (400, 422)
    assert reply.json["code"] == code
    assert reply.json["error"]


def test_the_overview_follows_one_models_traffic_and_feedback(service, url, trained):
    texts = ["refund my payment"] * 3 + ["我的快递到哪里了", STRANGE]
    assert len(list(trained.classify_many(texts))) == 5
    trained.feedback("billing", text="I want a refund")
    trained.feedback("bug", text="where is my parcel")

    def overview():
        seen = fetch(url, "/api/overview", model=trained.model).json
        return seen["unsure"] and seen

    seen = eventually(overview)
    assert (seen["mix"], seen["unsure"]) == ([["billing", 3], ["delivery", 1]], 1)
    assert (seen["accuracy"], seen["accuracy_trend"]) == (0.5, [1, 0.5])
    assert (seen["workers"], seen["examples"], seen["mix_is_recent"]) == (1, 90, True)
    [busy] = [point for point in seen["points"] if point["rate"]]
    assert busy["rate"] == pytest.approx(5 * busy["unsure_rate"])
    for later in serve(service):
        seen = fetch(later, "/api/overview", model=trained.model).json
        assert (seen["mix"][0], seen["mix_is_recent"]) == (["billing", 3], False)


@pytest.mark.parametrize(
    ("buckets", "share", "seconds"),
    [({}, 0.5, None), ({0: 4}, 0.5, 0.0005), ({0: 1, 3: 3}, 0.5, 0.005 * 4 / 3), ({15: 1}, 1, 300)],
)
def test_a_latency_quantile_is_interpolated_within_its_bucket(buckets, share, seconds):
    latency = Counter({("inbox", str(at)): count for at, count in buckets.items()})
    latency["bulk", "9"] = 1000
    assert Sample(0, 1, Counter(), latency, 0).latency_quantile(share) == pytest.approx(seconds)
