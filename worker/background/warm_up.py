"""Compiles every loop, or loads it from Numba's cache, before any request waits for it."""

import numpy as np

from bayesq.model_store.bayes.labels import Label
from bayesq.model_store.bayes.methods import MixtureClassifier, MultinomialClassifier
from bayesq.model_store.bayes.unsure import UnsureRules
from bayesq.model_store.storage.counting import count_changes
from bayesq.model_store.storage.examples import Version
from bayesq.model_store.text.identity import identities
from bayesq.model_store.text.passages.matching import passage_of
from bayesq.model_store.text.presets import analyzer_for
from bayesq.model_store.text.recipe import Recipe


def warm_up() -> None:
    identities(["a"], None)
    analyzer, labels = analyzer_for(Recipe()), list[Label]()
    counts = count_changes(analyzer, labels, [], [Version(name, 0, name) for name in "ab"])
    bags, columns, mixture = analyzer.bags(["a"]), np.array([0]), MixtureClassifier()
    bags.amounts_in(analyzer.bags(["Hi,\n<br>退货 e\u0301"], [{"subject": "a"}]))
    analyzer.ignoring([passage_of(np.ones(1, np.uint64))]).bags(["a"])
    for classifier in mixture, MultinomialClassifier():  # one of each precision
        classifier.table.put(counts)
        classifier.table.repack()
        classifier.configure(labels, None, "documents")
        UnsureRules(classifier.names, 0, {}).reasons(classifier.judge(classifier.score(bags)))
        classifier.score_held_out(bags, columns)
    mixture.mixture_terms(bags, columns, 1)
