"""The words that decided an answer."""

import math
import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given

from bayesq.model_store.bayes.explain import explain
from bayesq.model_store.text.families import LENGTH
from bayesq.model_store.text.features import tally
from bayesq.model_store.text.presets import analyzer_for
from bayesq.model_store.text.recipe import PRESETS, Recipe
from tests.harness import samples
from tests.model.helpers import Model, quick, texts
from tests.service.helpers import FEW, new_model


@pytest.fixture(scope="module", params=PRESETS)
def learned(request):
    awkward = {"text": "ab 👍🏽 ｶﾞ ½ ㍿ T恤 don't 한 哈哈, a.b", "label": "bug"}
    return Model([*samples(), awkward], preset=request.param)


@pytest.mark.parametrize(
    "words",
    [
        ["REFUND", "my", "Ｐａｙｍｅｎｔ", "！"],
        ["café", "cafe\u0301", "İstanbul", "Straße", "don’t"],
        ["👍🏽", "❤️", "👨‍👩‍👧", "🇨🇳", "1️⃣", "refund"],
        ["ｶﾞｷﾞ", "hello", "㍿", "½", "ﬁne", "…", "refund"],
        ["नमस्ते", "दुनिया", "\u1112\u1161\u11ab", "ㄱㅏ", "refund"],
    ],
)
def test_words_come_as_the_user_wrote_them(service, words):
    explanation = new_model(service, FEW).explain("  ".join([*words, "上传视频"]))
    assert [each.word for each in explanation.words] == [*words, "上传", "视频"]


@pytest.mark.parametrize("preset", PRESETS)
def test_words_speak_for_the_label_or_for_the_runner_up(service, preset):
    client = new_model(service, FEW, preset=preset)
    text = "Zebra: REFUND, Payment & invoice — parcel"
    explanation = client.explain(text)
    assert (explanation.result.label, explanation.runner_up) == ("billing", "delivery")
    assert explanation.result.confidence == client.classify(text).confidence
    assert {each.word for each in explanation.for_label()} == {"REFUND", "Payment", "invoice"}
    assert [each.word for each in explanation.for_runner_up()] == ["parcel"]


def test_the_margins_of_the_words_add_up_to_the_odds(service):
    client = new_model(service, FEW, preset="classic")  # its labels have equal priors
    text = "Refund the refund, parcel!"
    (_, best), (_, second) = client.classify(text, top=2).top
    margins = [each.margin for each in client.explain(text).words]
    assert sum(margins) == pytest.approx(math.log(best / second), abs=1e-4)


def test_there_are_no_words_where_there_is_no_guess(service, client):
    assert client.explain("refund").result.code == "unknown_model"
    client.feedback_many(FEW)
    for text in "zzzz", "", "\u200b":
        explanation = client.explain(text)
        assert (explanation.words, explanation.runner_up) == ([], "")


@quick
@given(text=texts)
def test_the_words_share_out_the_whole_score_but_for_length_and_prior(learned, text):
    classifier, analyzer = learned.classifier, learned.analyzer
    _, shares = explain(analyzer, classifier, text, [0, 1, 2, 3])[None]
    bag = analyzer.bags([text], None, {})
    of_length = classifier.score_features(bag)[bag.keys >> 60 == LENGTH].sum(0)
    [whole], [prior] = classifier.score(bag).values, learned.scores("").values
    assert shares.sum(0) + of_length + prior == pytest.approx(whole, abs=1e-4)


@quick
@given(text=texts)
def test_explaining_sees_the_features_that_scoring_sees(learned, text):
    _, found, _, words = learned.analyzer.locate(text)
    located, scored = tally(found, normalise=False), learned.analyzer.bags([text], None, {})
    assert located.keys.tolist() == scored.keys.tolist()
    assert all(0 <= start < end <= len(text) for start, end in words[None])


@quick
@given(texts)
def test_default_words_never_overlap_and_leave_out_no_letter(text):
    words = analyzer_for(Recipe()).locate(text).words[None]
    assert all(end <= start for (_, end), (start, _) in pairwise(words))
    covered = {at for start, end in words for at in range(start, end)}
    assert not [char for at, char in enumerate(text) if char.isalpha() and at not in covered]


@pytest.mark.parametrize("preset", ["classic", "vote"])
@quick
@given(text=texts)
def test_a_token_is_shown_where_it_stands(preset, text):
    def letters(word):
        return [c for c in unicodedata.normalize("NFKC", word).upper().lower() if c.isalnum()]

    analyzer = analyzer_for(Recipe(preset))
    tokens = analyzer.tokens(text)
    shown = [text[start:end] for start, end in analyzer.spans(text, tokens)]
    assert list(map(letters, shown)) == list(map(letters, tokens))
