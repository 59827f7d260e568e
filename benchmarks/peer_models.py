"""The classifiers that bayesq is compared with. Each maps texts to labels and confidences."""

import string
import tempfile
import zlib
from pathlib import Path

import fasttext
import rjieba
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from benchmarks.common import CHINESE

_TO_SPACES = bytes.maketrans(
    f"{string.punctuation}\n\r".encode(), b" " * (len(string.punctuation) + 2)
)


def segmented(name, texts):
    return [" ".join(rjieba.cut(text)) for text in texts] if name in CHINESE else texts


class FastText:
    def __init__(self, name, rows, epochs=25):
        self._name = name
        self._labels = sorted({row["label"] for row in rows})
        numbers = {label: number for number, label in enumerate(self._labels)}
        lines = self._lines([row["text"] for row in rows])
        labelled = [
            b"__label__%d %s" % (numbers[row["label"]], line)
            for row, line in zip(rows, lines, strict=True)
        ]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "train.txt"
            path.write_bytes(b"".join(sorted(labelled, key=zlib.crc32)))  # SGD needs them mixed
            self._model = fasttext.train_supervised(
                str(path), dim=50, wordNgrams=2, epoch=epochs, lr=1.0, thread=1, verbose=0
            )
        self._names = {f"__label__{number}": label for label, number in numbers.items()}

    def __call__(self, texts):
        # The native call, without the Python wrapper's work on each text.
        labels, shares = self._model.f.multilinePredict(self._lines(texts), 1, 0.0, "strict")
        return [self._names[each[0]] for each in labels], [each.item() for each in shares]

    def _lines(self, texts):
        return [
            text.encode().lower().translate(_TO_SPACES) + b"\n"
            for text in segmented(self._name, texts)
        ]


class ScikitLearn:
    def __init__(self, name, rows, features, classifier):
        self._name, self._model = name, make_pipeline(features, classifier)
        self._model.fit(
            segmented(name, [row["text"] for row in rows]), [row["label"] for row in rows]
        )

    def __call__(self, texts):
        texts = segmented(self._name, texts)
        if not hasattr(self._model, "predict_proba"):
            return self._model.predict(texts).tolist(), None
        shares = self._model.predict_proba(texts)
        return self._model.classes_[shares.argmax(1)].tolist(), shares.max(1).tolist()


def tfidf_bayes(name, rows):
    return ScikitLearn(name, rows, TfidfVectorizer(token_pattern=r"\w+"), MultinomialNB(alpha=0.1))


def plain_bayes(name, rows):
    return ScikitLearn(name, rows, CountVectorizer(token_pattern=r"\w+"), MultinomialNB())


def linear_svm(name, rows):
    features = TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), sublinear_tf=True)
    if sum(len(row["text"]) for row in rows) < 500 * len(rows):  # short texts gain from spelling
        sizes = (1, 3) if name in CHINESE else (2, 5)
        features = make_union(
            features, TfidfVectorizer(analyzer="char_wb", ngram_range=sizes, sublinear_tf=True)
        )
    return ScikitLearn(name, rows, features, LinearSVC(random_state=0))
