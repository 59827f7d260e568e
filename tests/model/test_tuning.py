"""Leave-one-out scores, what is fitted to them, and the thresholds that follow."""

import random

import numpy as np
import pytest

from bayesq.model_store.storage.metadata import Cutoff, Options, Tuning
from bayesq.model_store.tuning import fitting
from bayesq.model_store.tuning.evaluation import Trial, evaluate
from tests.conftest import needs_data
from tests.harness import data_set, eventually, samples
from tests.model.helpers import Model
from tests.service.helpers import new_model, tune


def noisy(count, seed):
    """Made-up texts whose words only lean towards their label."""
    chance = random.Random(seed)
    vocabulary = ["".join(random.Random(n).choices("abcdefghijklmnop", k=5)) for n in range(200)]
    for _ in range(count):
        label = chance.randrange(4)
        weights = [3 if at % 4 == label else 1 for at in range(len(vocabulary))]
        yield {"text": " ".join(chance.choices(vocabulary, weights, k=10)), "label": str(label)}


def report(client, examples):
    results = client.classify_many((each["text"] for each in examples), dry=True)
    return evaluate(
        Trial(each["label"], result.label, result.confidence, result.status == "ok")
        for each, result in zip(examples, results, strict=True)
    )


@pytest.mark.parametrize("preset", ["default", "classic", "vote"])
def test_holding_an_example_out_is_like_never_having_learned_it(preset):
    examples = samples()
    model = Model(examples, preset=preset)
    for at in range(0, len(examples), 5):
        text, column = examples[at]["text"], model.classifier.columns[examples[at]["label"]]
        held_out = model.classifier.score_held_out(model.analyzer.bags([text]), np.array([column]))
        without = Model(examples[:at] + examples[at + 1 :], preset=preset).scores(text)
        assert held_out.evidence == without.evidence
        # Not exactly: label sizes move in steps, and classic keeps its vocabulary's size.
        assert held_out.values == pytest.approx(without.values, rel=0.04, abs=0.02)


@pytest.mark.parametrize("scale", [0.5, 2.5])
def test_the_confidence_scale_that_made_the_data_is_found_again(scale):
    chance = np.random.default_rng(0)
    scores = chance.normal(size=(5000, 5)).astype(np.float32)
    drawn = (scale * scores + chance.gumbel(size=scores.shape)).argmax(1)
    right_first = np.array([np.roll(row, -at) for row, at in zip(scores, drawn, strict=True)])
    assert fitting.fit_scale([right_first]) == pytest.approx(scale, rel=0.07)


def test_a_target_precision_takes_the_lowest_threshold_that_meets_it():
    cutoffs = [Cutoff(0.0, 0.8, 1.0), Cutoff(0.6, 0.95, 0.7), Cutoff(0.9, 0.99, 0.3)]
    tuned = Tuning(0, 10_000, 0.8, None, cutoffs)
    thresholds = [
        Options(target_precision=target, tuning=tuned).effective_threshold()
        for target in (0.5, 0.9, 0.96, 1.0)
    ]
    assert thresholds == [0.0, 0.6, 0.9, float("inf")]


def test_a_growing_model_tunes_itself_and_its_counts_stay_as_they_are(idle):
    idle.start_worker()
    client, metadata = new_model(idle, noisy(60, seed=1)), idle.store.metadata

    def tuned_on():
        return (tuned := metadata(client.model).options.tuning) and tuned.examples

    eventually(lambda: tuned_on() == 60, 120)
    client.feedback_many(noisy(60, seed=2))
    digest = idle.digest(client.model)
    eventually(lambda: tuned_on() == 120, 120)
    assert idle.digest(client.model) == digest


def test_a_tuned_model_is_honest_on_texts_that_it_has_not_seen(service):
    client, unseen = new_model(service, noisy(1500, seed=1)), list(noisy(3000, seed=2))
    tuned = tune(service, client.model)
    figures = report(client, unseen)
    assert figures.accuracy == pytest.approx(tuned.accuracy, abs=0.04)
    assert figures.ece < 0.04
    client.operate("set", options={"target_precision": 0.9})
    strict = report(client, unseen)
    assert figures.sure_precision < 0.87 < strict.sure_precision
    assert figures.unsure_rate < strict.unsure_rate < 0.9


@pytest.mark.parametrize("each", [2, 3, 5])
def test_a_few_examples_a_label_make_a_usable_model(service, each):
    english = [example for example in samples() if example["text"].isascii()]
    few = [example for at, example in enumerate(english) if at % 12 < each]
    client = new_model(service, few)
    tune(service, client.model)
    learned, others = report(client, few), report(client, [x for x in english if x not in few])
    assert (learned.accuracy, learned.unsure_rate) == (1, 0)
    assert others.accuracy > 0.5
    assert others.sure_precision > 0.65


def test_a_label_50_times_smaller_is_still_predicted(service):
    chance = random.Random(0)
    texts = {label: [] for label in ("billing", "delivery", "account", "bug")}
    for example in samples():
        texts[example["label"]] += [example["text"]] * example["text"].isascii()
    small, others = texts.pop("account"), [text for group in texts.values() for text in group]
    examples = [{"text": text, "label": "small"} for text in small[:8]]
    examples += [
        {"text": " ".join(chance.sample(others, 2)), "label": "large", "id": n} for n in range(400)
    ]
    client = new_model(service, examples)
    tune(service, client.model)
    unseen = ["I forgot the password", "cannot log in", "my account is blocked", small[8]]
    assert {each.label for each in client.classify_many(unseen)} == {"small"}
    assert {each.label for each in client.classify_many(others)} == {"large"}


@needs_data
@pytest.mark.parametrize("name", ["clinc150", "banking77"])
@pytest.mark.slow
def test_thresholds_keep_their_promises_on_public_data(idle, name):
    idle.start_worker()
    client, test = new_model(idle, data_set(name, "train")), data_set(name, "test")
    tune(idle, client.model)
    if name == "clinc150":
        in_scope = report(client, test)
        assert (1 - in_scope.unsure_rate) * in_scope.sure_precision >= 0.88
        assert report(client, data_set(name, "oos_test")).unsure_rate >= 0.75
    client.operate("set", options={"target_precision": 0.95})
    assert report(client, test).sure_precision >= 0.94
