"""Tells boilerplate from signal.

A passage says nothing if it recurs in texts whose other words point to many different labels. An
alert's template has hardly any other words, and an outage's tickets all point the same way.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from bayesq.model_store.bayes.unsure import SURE, UnsureRules
from bayesq.model_store.jit import Array
from bayesq.model_store.storage.examples import Example, texts_and_fields
from bayesq.model_store.storage.metadata import DEFAULT_THRESHOLD, ModelMetadata
from bayesq.model_store.storage.replica import Borrow
from bayesq.model_store.text.characters import Characters
from bayesq.model_store.text.passages import LONGEST_SLOT, Passage
from bayesq.model_store.text.passages.matching import NO_PASSAGE, Matcher, gaps, with_slots
from bayesq.model_store.text.passages.recurring import Runs
from bayesq.model_store.text.passages.words import Words, words_of
from bayesq.model_store.text.reading import read

_FEWEST_VOTES = 8
_FEWEST_OTHER_WORDS = 3
_ENOUGH_LABELS = 5
_SMALLEST_SHARE = 0.1  # of a text; boilerplate that takes less is not worth the search for it
_SLICE = 50  # texts for which the model is kept from other threads


class Sample(NamedTuple):
    texts: list[str]
    labels: Sequence[str] | None = None  # of examples; traffic is given the model's own answers


def find_boilerplate(borrow: Borrow, sample: Sample, examples: Iterable[str]) -> Iterator[Passage]:
    """The passages of the model that the sample has too, then new ones and those with new slots.

    `examples` are some of the model's texts. They are read only if a form is found.
    """
    with borrow() as replica:
        metadata = replica.metadata
    known, characters = Matcher(metadata.options.boilerplate), read(sample.texts).characters
    words = words_of(characters, len(sample.texts))
    runs = Runs(words, known.passages, owners := known.match(words), _FEWEST_VOTES)
    yield from (known.passages[at] for at in np.unique(owners) if at != NO_PASSAGE)

    passages = runs.passages
    if not sample.labels:
        passages = _with_new_slots(borrow, characters, words, runs)
    new = [at for at, each in enumerate(passages) if each not in known.passages]
    # The counts know a form that examples have too, and the worth of what is in its slots.
    if pieces := [passages[at] for at in new if passages[at].slot or passages[at].words < 4]:
        learned = _common_in(list(examples), pieces)
        new = [at for at in new if passages[at].id not in learned]
    if not new:
        return

    owners = with_slots(words, runs.owners, passages)
    labels = sample.labels or _answers(borrow, sample.texts, passages)
    rests = _rests(words, owners == NO_PASSAGE)

    def votes(texts: Iterable[int]) -> Counter[str]:
        """One for each different rest. "" stands for an unsure one."""
        return Counter({rests[at]: labels[at] for at in texts if rests[at]}.values())

    enough = min(_ENOUGH_LABELS, 0.6 * _variety(votes(range(len(rests)))))
    casts = {at: votes(runs.texts_with(at)) for at in new}
    new = [at for at in new if _is_scattered(metadata, casts[at]) and _variety(casts[at]) >= enough]
    is_skipped = np.isin(owners, [*range(len(known.passages)), *new])
    shares = _by_text(words, is_skipped) / np.maximum(np.diff(words.bounds), 1)
    for at in new:
        if np.median(shares[runs.texts_with(at)]) >= _SMALLEST_SHARE:
            yield passages[at]


def find_signal(borrow: Borrow, examples: Sequence[Example]) -> Iterator[Passage]:
    """The passages that many of these examples have, under one label that nothing else explains."""
    with borrow() as replica:
        known = Matcher(replica.metadata.options.boilerplate)
    words = words_of(read([each.text for each in examples]).characters, len(examples))
    owners = known.match(words)
    for at in np.unique(owners[owners != NO_PASSAGE]):
        having = [examples[text] for text in np.unique(words.texts[owners == at])]
        [(label, count)] = Counter(each.label for each in having).most_common(1)
        if known.passages[at].vetoed or count < max(_FEWEST_VOTES, 0.9 * len(having)):
            continue
        given = texts_and_fields([each for each in having if each.label == label][:_SLICE])
        with borrow() as replica:
            if (column := replica.classifier.columns.get(label)) is None:
                continue
            bags = replica.scoring_analyzer.bags(*given, replica.part_weights)
            own = np.full(len(given[0]), column), replica.analyzer.bags(*given)
            best = replica.classifier.score_held_out(bags, *own).values.argmax(1)
        if (best == column).mean() < 0.5:
            yield known.passages[at]


def _with_new_slots(
    borrow: Borrow, characters: Characters, words: Words, runs: Runs
) -> list[Passage]:
    """A gap is a slot if it is short, and seldom holds something new that the model is sure of."""
    passages, found = list(runs.passages), gaps(words, runs.owners)
    for at in np.unique(found.owners):
        starts, sizes = (each[found.owners == at][:_SLICE] for each in found[:2])
        is_short = sizes <= LONGEST_SLOT
        if passages[at].vetoed or is_short.sum() < max(_FEWEST_VOTES, 0.9 * len(sizes)):
            continue
        values = {
            characters.codes[words.starts[start] : words.ends[end - 1]]
            .tobytes()
            .decode("utf-32-le")
            for start, end in zip(starts, starts + sizes, strict=True)
            if end - start - words.are_units[start:end].sum() / 2 >= _FEWEST_OTHER_WORDS
        }
        slot = min(int(sizes[is_short].max()) + 1, LONGEST_SLOT)
        if (
            slot > passages[at].slot
            and sum(map(bool, _answers(borrow, [*values], []))) < len(sizes) / 5
        ):
            passages[at] = replace(passages[at], slot=slot)
    return passages


def _common_in(texts: list[str], passages: list[Passage]) -> Collection[str]:
    """The ids of the passages that a fifth of the texts have."""
    matcher, words = Matcher(passages), words_of(read(texts).characters, len(texts))
    owners, places = matcher.match(words), enumerate(matcher.passages)
    return {p.id for at, p in places if len(set(words.texts[owners == at])) > len(texts) / 5}


def _answers(borrow: Borrow, texts: list[str], ignored: list[Passage]) -> list[str]:
    """The label of each text, or "" where the model is unsure."""
    with borrow() as replica:
        analyzer = replica.analyzer.ignoring([replace(each, vetoed=False) for each in ignored])
    answers: list[str] = []
    for start in range(0, len(texts), _SLICE):
        parts = analyzer.parts(texts[start : start + _SLICE])
        with borrow() as replica:
            classifier, tuning = replica.classifier, replica.metadata.options.tuning
            # A strict threshold of the user's would leave too few votes.
            rules = UnsureRules(
                classifier.names, DEFAULT_THRESHOLD, tuning.floors if tuning else {}
            )
            verdicts = classifier.judge(replica.score_parts(parts))
            is_sure = rules.reasons(verdicts) == SURE
            answers += classifier.guesses[np.where(is_sure, verdicts.best, -1)].tolist()
    return answers


def _rests(words: Words, is_free: Array) -> list[int]:
    """A hash of what each text has beside its passages, or 0 where that is too little to go by."""
    is_enough = _by_text(words, words.sizes * is_free) >= _FEWEST_OTHER_WORDS
    hashes: list[int] = (_by_text(words, words.hashes * is_free) * is_enough).tolist()
    return hashes


def _by_text(words: Words, values: Array) -> Array:
    return np.diff(np.insert(np.cumsum(values), 0, 0)[words.bounds])


def _is_scattered(metadata: ModelMetadata, votes: Counter[str]) -> bool:
    """Whether the model is about as sure of the rests as of any text, and no label dominates."""
    sure = [count for label, count in votes.items() if label]
    usual = metadata.options.tuning and metadata.options.tuning.at(DEFAULT_THRESHOLD)
    if sum(sure) < max(_FEWEST_VOTES, 0.5 * (usual.answered if usual else 1) * votes.total()):
        return False
    largest = max(metadata.state.generation.sizes().values(), default=0)
    return max(sure) / sum(sure) <= (1 + largest / max(metadata.state.examples, 1)) / 2


def _variety(votes: Counter[str]) -> float:
    """The number of equally frequent labels among which two votes would agree as often."""
    sure = [count for label, count in votes.items() if label]
    return sum(sure) ** 2 / max(sum(count * count for count in sure), 1)
