"""Which answers are unsure, and why."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesq.model_store.bayes import evidence
from bayesq.model_store.bayes.classifier import Verdicts
from bayesq.model_store.bayes.intervals import interval
from bayesq.model_store.bayes.labels import Floor
from bayesq.model_store.bayes.unsure import REASONS, UnsureRules
from bayesq.model_store.storage.metadata import DEFAULT_THRESHOLD, Cutoff, threshold_for
from bayesq.model_store.tuning.familiarity import fit_floors
from tests.harness import samples
from tests.model.helpers import Model, quick

STRANGERS = ["My grandmother has died", "the", "我的奶奶", "zebra xylophone"]


def reasons(model, *texts, floors=None, threshold=DEFAULT_THRESHOLD):
    rules = UnsureRules(model.classifier.names, threshold, floors or {})
    return [REASONS[each] for each in rules.reasons(model.classifier.judge(model.scores(*texts)))]


def taught(**texts):
    return Model([{"text": text, "label": label} for label in texts for text in texts[label]])


def floors_of(model, examples):
    classifier = model.classifier
    columns = np.array([classifier.columns[each["label"]] for each in examples])
    scores = classifier.score_held_out(model.analyzer.bags([e["text"] for e in examples]), columns)
    return fit_floors(classifier.names, columns, classifier.judge(scores))


def test_function_words_alone_make_no_text_familiar():
    model = Model(samples())
    for floors in None, floors_of(model, samples()):
        assert set(reasons(model, *STRANGERS, floors=floors)) == {"unfamiliar"}


def test_function_words_do_for_a_label_that_goes_by_them():
    things = ["atom", "ohm", "isobar", "eclipse"]
    examples = [{"text": f"what is an {thing}", "label": "definition"} for thing in things]
    examples += [each for each in samples() if each["label"] == "billing"]
    model = Model(examples)
    assert reasons(model, "what is an ulna") == ["unfamiliar"]
    assert reasons(model, "what is an ulna", floors=floors_of(model, examples)) == [None]


def test_a_chinese_request_is_not_familiar_by_its_phrasing():
    model = taught(
        billing=["请帮我查一下账单", "请帮我查一下发票", "我想问一下怎么退款"],
        delivery=["快递还没到", "包裹丢了"],
    )
    assert reasons(model, "请帮我翻译一下", "我想问一下怎么减肥") == ["unfamiliar"] * 2
    assert reasons(model, "请帮我退款") == [None]


def test_one_example_a_label_is_enough_to_answer():
    model = taught(billing=["please refund my payment"], delivery=["where is my parcel"], no=["no"])
    assert reasons(model, "refund the payment", "my parcel is late", "no") == [None] * 3


def test_a_text_that_two_labels_fit_is_not_called_unfamiliar():
    model = taught(billing=["refund payment"], delivery=["parcel courier"])
    assert reasons(model, "refund payment parcel courier", threshold=0.9) == ["low_confidence"]


def test_a_part_that_repeats_the_body_leaves_its_lead_as_it_was():
    model, text = Model(samples()), "refund the payment that you charged twice"
    parts = model.analyzer.parts([text] * 2, [None, {"subject": text}])
    weights = {"text:subject": 1.0, "field:subject": 0.0}
    scores = model.classifier.score(parts.weighted(weights)).averaged_over(parts, weights)
    alone, repeated = model.classifier.judge(scores).lead
    assert repeated == pytest.approx(alone, rel=0.1)


def test_each_label_has_its_own_floor_and_a_new_one_the_lowest():
    rules = UnsureRules(["a", "b", "new"], 0.5, {"a": Floor(2), "b": Floor(6)})
    best, leads = np.array([0, 1, 2, 2]), np.array([3.0, 3, 3, 1])
    verdicts = Verdicts(best, np.ones(4), np.full(4, evidence.CONTENT_WORD), leads, leads)
    assert [REASONS[each] for each in rules.reasons(verdicts)] == [None, "unfamiliar"] * 2


def test_copies_of_an_example_do_not_raise_the_floor_past_new_texts():
    examples = samples() + [{"text": "Disk full on host db1", "label": "bug"}] * 200
    model = Model(examples)
    assert reasons(model, "the app crashes on upload", floors=floors_of(model, examples)) == [None]


@pytest.mark.parametrize("preset", ["classic", "vote"])
def test_the_other_presets_need_only_a_known_word(preset):
    model = Model(samples(), preset=preset)
    assert floors_of(model, samples()) == {}
    assert reasons(model, "zebra xylophone", "a zebra ate my parcel") == ["unfamiliar", None]


def test_an_interval_is_wilsons():
    assert interval(0.8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert interval(1, 4) == pytest.approx((0.5101, 1), abs=1e-4)


@quick
@given(st.floats(0, 1), st.integers(0, 10**6))
def test_an_interval_holds_its_share_and_narrows_with_the_sample(share, size):
    wide, narrow = interval(share, size), interval(share, 4 * size + 1)
    assert 0 <= wide.low <= share <= wide.high <= 1
    assert narrow.high - narrow.low < wide.high - wide.low


@pytest.mark.parametrize(
    ("size", "expected"), [(18, (DEFAULT_THRESHOLD, False)), (72, (0.55, False)), (73, (0, True))]
)
def test_flawless_examples_prove_a_target_only_if_there_are_enough(size, expected):
    assert threshold_for(0.95, [Cutoff(0, 1, 1), Cutoff(0.9, 1, 0.5)], size) == expected
