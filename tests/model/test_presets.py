"""The two textbook methods, through the service."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from bayesq.model_store.text.presets import analyzer_for
from bayesq.model_store.text.recipe import Recipe
from bayesq.model_store.tuning.evaluation import Trial, evaluate
from tests.harness import samples
from tests.service.helpers import new_model, tune

SEVEN = [
    *(
        {"text": t, "label": "闪退"}
        for t in ("自动闪退", "太卡，闪退", "上传视频总是闪退", "添加字幕时会闪退")
    ),
    *(
        {"text": text, "label": "高清导出"}
        for text in ("不可以下载高像素的视频。", "我高清导不出怎么办", "不能保存好像素的视屏")
    ),
]


@pytest.mark.parametrize("prior", ["documents", "words"])
def test_classic_gives_the_probabilities_of_scikit_learn(service, prior):
    english = [each for each in samples() if each["text"].isascii()]
    kept = english[7:]  # so that the labels differ in size
    client = new_model(service, english, preset="classic")
    for each in english[:7]:  # their words must leave the vocabulary too
        client.forget(text=each["text"])
    client.operate("set", options={"prior": prior})
    tune(service, client.model)

    vectorizer = CountVectorizer(analyzer=analyzer_for(Recipe("classic")).tokens)
    counts = vectorizer.fit_transform([each["text"] for each in kept])
    labels = np.array([each["label"] for each in kept])
    words = np.array([counts[labels == label].sum() for label in np.unique(labels)])
    reference = MultinomialNB(class_prior=words / words.sum() if prior == "words" else None)
    reference.fit(counts, labels)

    texts = [f"{each['text']} zebra order order" for each in english]
    texts.append(" ".join(texts) * 20)
    expected = reference.predict_proba(vectorizer.transform(texts))
    for result, shares in zip(client.classify_many(texts, top=4), expected, strict=True):
        wanted = dict(zip(reference.classes_, shares, strict=True))
        assert dict(result.top) == pytest.approx(wanted, abs=1e-6)
        assert result.confidence == pytest.approx(max(shares), abs=1e-6)


def test_in_vote_each_word_gives_each_label_its_share(service):
    client = new_model(service, SEVEN, preset="vote")
    explanation = client.explain("上传视频总是闪退")
    votes = {each.word: (each.for_label, each.for_runner_up) for each in explanation.words}
    assert explanation.result.label == "闪退"
    assert (votes["视频"], votes["闪"]) == ((0.5, 0.5), (1.0, 0.0))
    assert dict(client.classify("视频，闪", top=2).top) == {"闪退": 0.75, "高清导出": 0.25}


def test_vote_gets_its_seven_sentences_right(service):
    client = new_model(service, SEVEN, preset="vote")
    results = client.classify_many(each["text"] for each in SEVEN)
    report = evaluate(
        Trial(each["label"], result.label, result.confidence, result.status == "ok")
        for each, result in zip(SEVEN, results, strict=True)
    )
    figures = {label: (each.tp, each.fp, each.fn) for label, each in report.labels.items()}
    assert figures == {"闪退": (4, 0, 0), "高清导出": (3, 0, 0)}
