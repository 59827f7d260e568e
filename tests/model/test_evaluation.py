"""Quality figures, against scikit-learn and against sums done on paper."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from bayesq.model_store.tuning.evaluation import Trial, evaluate
from tests.model.helpers import quick

trials = st.lists(
    st.builds(
        Trial, st.sampled_from("abc"), st.sampled_from([*"abd", ""]), st.floats(0, 1), st.booleans()
    ),
    min_size=1,
    max_size=30,
)


@quick
@given(trials)
def test_the_figures_are_those_of_scikit_learn(trials):
    report = evaluate(trials)
    truths, guesses = [each.truth for each in trials], [each.guess for each in trials]
    labels = sorted({*truths, *guesses} - {""})
    matrices = metrics.multilabel_confusion_matrix(truths, guesses, labels=labels)
    *shares, _ = metrics.precision_recall_fscore_support(
        truths, guesses, labels=labels, zero_division=0
    )
    assert list(report.labels) == labels
    for each, matrix, *expected in zip(report.labels.values(), matrices, *shares, strict=True):
        assert [[each.tn, each.fp], [each.fn, each.tp]] == matrix.tolist()
        assert [each.precision, each.recall, each.f1] == pytest.approx(expected)
        assert each.accuracy == pytest.approx(matrix.trace() / len(trials))
    assert report.macro_f1 == pytest.approx(shares[2].mean())
    assert sum(each.count for each in report.reliability) == len(trials)


def test_the_best_guess_counts_even_when_unsure():
    report = evaluate(
        [
            Trial("a", "a", 1.0, True),
            Trial("a", "b", 0.9, True),
            Trial("b", "b", 0.4, False),
            Trial("a", "b", 0.45, False),
            Trial("b", "", 0.0, False),
        ]
    )
    assert (report.accuracy, report.unsure_rate, report.sure_precision) == (0.4, 0.6, 0.5)
    assert report.ece == pytest.approx((abs(1.9 - 1) + abs(0.85 - 1)) / 5)
    assert [(each.label, each.predicted, each.count) for each in report.confusions] == [
        ("a", "b", 2),
        ("b", "", 1),
    ]
