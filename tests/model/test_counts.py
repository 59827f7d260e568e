"""Cells, their digest, and the table that holds them in a worker."""

import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesq.model_store.bayes import cells
from bayesq.model_store.text.recipe import PRESETS
from tests.harness import samples
from tests.model.helpers import Model, quick

rows = st.lists(
    st.tuples(st.sampled_from([1, 2, 2**63, 2**64 - 1]), st.integers(0, 3), st.integers(-3, 3))
)


def as_dict(found):
    return {(key, label): count for key, label, count in found.tolist()}


@quick
@given(rows)
def test_summing_adds_up_each_cell_and_drops_those_that_cancel(rows):
    expected = Counter()
    for key, label, count in rows:
        expected[key, label] += count
    found = cells.summed(np.array(rows, cells.CELL))
    assert as_dict(found) == {cell: count for cell, count in expected.items() if count}


@quick
@given(rows)
def test_the_latest_value_of_each_cell_wins(rows):
    expected = {cell: n for cell, n in as_dict(np.array(rows, cells.CELL)).items() if n}
    assert as_dict(cells.latest(np.array(rows, cells.CELL))) == expected


@quick
@given(rows)
def test_cells_survive_being_written_as_fields(rows):
    found = np.array(rows, cells.CELL)
    assert cells.from_fields(cells.to_fields(found), found["count"]).tolist() == rows


def test_the_digest_goes_by_label_names_and_sees_every_difference():
    def digest(rows, names):
        return cells.digest(np.array(rows, cells.CELL), names)

    base = digest([(1, 0, 5), (2, 1, 7)], ["a", "b"])
    assert digest([(2, 0, 7), (1, 2, 5)], ["b", "", "a"]) == base
    others = {
        digest([(1, 0, 5), (2, 1, 8)], ["a", "b"]),
        digest([(1, 0, 5), (3, 1, 7)], ["a", "b"]),
        digest([(1, 0, 5), (2, 1, 7)], ["b", "a"]),
        digest([(1, 0, 5), (2, 1, 7)], ["a", "c"]),
        digest([(1, 0, 5)], ["a", "b"]),
    }
    assert len(others - {base}) == 5


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("labels", [3, 70])
def test_any_history_of_changes_counts_and_scores_like_learning_the_survivors_once(preset, labels):
    """With many labels, the table's rows grow, turn dense, empty out and are repacked."""
    chance, texts = random.Random(labels), [each["text"] for each in samples()]
    model, alive = Model(preset=preset), []
    for turn in range(24):
        chance.shuffle(alive)
        cut = len(alive) if turn == 11 else chance.randrange(len(alive) // 2 + 1)
        added = [
            {"text": " ".join(chance.sample(texts, 2)), "label": str(chance.randrange(labels))}
            for _ in range(chance.randrange(2, 60))
        ]
        model.change(alive[:cut], added)
        alive = alive[cut:] + added
        fresh = Model(sorted(alive, key=str), preset=preset)
        assert model.digest() == fresh.digest()
        assert model.classifier.names == fresh.classifier.names
        assert model.scores(*texts).values == pytest.approx(fresh.scores(*texts).values, abs=1e-4)
    model.change(alive)
    assert (len(model.counts), model.classifier.names) == (0, [])
    assert model.guesses("refund") == [""]


@pytest.mark.parametrize("preset", PRESETS)
def test_a_score_does_not_depend_on_the_batch(preset):
    model, texts = Model(samples(), preset=preset), [each["text"] for each in samples()]
    alone = np.concatenate([model.scores(text).values for text in texts])
    assert np.array_equal(model.scores(*texts).values, alone)
