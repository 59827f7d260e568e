"""A model in memory, with no Redis."""

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from bayesq.model_store.bayes import cells
from bayesq.model_store.bayes.methods import CLASSIFIERS
from bayesq.model_store.storage.counting import count_changes
from bayesq.model_store.storage.examples import Version
from bayesq.model_store.text.presets import analyzer_for
from bayesq.model_store.text.recipe import Recipe

quick = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)

_AWKWARD = [
    *"ab AB,.'’-_+\n\0闪退视频的哈ｶﾞﬁ½…㍿İßΣㄱㅏ\u0301\u200d\ufe0f👍🏽🇨🇳ัि",
    *("refund ", "don't", "T恤", "上传", "\u1112\u1161\u11ab"),
]
texts = st.lists(
    st.sampled_from(_AWKWARD) | st.characters(exclude_categories=["Cs"]), max_size=30
).map("".join)


def versions(examples):
    return [Version(each["label"], 0, each["text"]) for each in examples]


class Model:
    def __init__(self, examples=(), *, prior="documents", **recipe):
        self.analyzer = analyzer_for(Recipe(**recipe))
        self.classifier = CLASSIFIERS[Recipe(**recipe).preset]()
        self.labels, self.counts, self._prior = [], cells.EMPTY, prior
        self.change(added=examples)

    def change(self, removed=(), added=()):
        amounts = count_changes(self.analyzer, self.labels, versions(removed), versions(added))
        zeroed = self.counts.copy()
        zeroed["count"] = 0
        self.counts = cells.summed(np.concatenate([self.counts, amounts]))
        self.classifier.table.put(np.concatenate([zeroed, self.counts]))
        self.classifier.configure(self.labels, None, self._prior)

    def digest(self):
        return cells.digest(self.counts, [label.name for label in self.labels])

    def scores(self, *texts):
        return self.classifier.score(self.analyzer.bags(texts))

    def probabilities(self, text):
        [shares] = self.classifier.probabilities(self.scores(text).values)
        return dict(zip(self.classifier.names, shares.tolist(), strict=True))

    def guesses(self, *texts):
        return self.classifier.guesses[self.classifier.judge(self.scores(*texts)).best].tolist()
