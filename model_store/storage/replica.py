"""A process's copy of one model."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from bayesq.model_store.bayes.cells import Cells
from bayesq.model_store.bayes.classifier import Scores
from bayesq.model_store.bayes.methods import CLASSIFIERS
from bayesq.model_store.bayes.unsure import UnsureRules
from bayesq.model_store.storage.log_reader import LogReader, until_settled
from bayesq.model_store.storage.metadata import ModelMetadata, Tuning
from bayesq.model_store.storage.store import StaleSnapshot, Store
from bayesq.model_store.text.fields import default_weights
from bayesq.model_store.text.identity import identities
from bayesq.model_store.text.parts import Parts
from bayesq.model_store.text.passages import Passage
from bayesq.model_store.text.presets import analyzer_for
from bayesq.protocol.wire.fields import TextFields

_QUICK_LOG_BYTES = 2 << 20  # about 10 ms of work


class Replica:
    """One generation of a model in memory, which follows the model's change log."""

    def __init__(self, store: Store, metadata: ModelMetadata) -> None:
        generation = metadata.state.generation
        store.check_analyzer(generation)
        self._boilerplate: list[Passage] = []
        self.analyzer = self.scoring_analyzer = analyzer_for(store.recipe(generation))
        self.classifier = CLASSIFIERS[generation.preset](store.cell_count(generation))
        self._overflow: list[Cells] = []  # read from Redis, and waiting for room in the table
        self._configured = ""  # the stamp of the state that the classifier has
        self._reader = LogReader(store, metadata, self._receive)
        self._reader.scan_counts()
        self._reader.scan_corrections()
        self._apply()

    @classmethod
    def load(cls, store: Store, name: str) -> "Replica":
        return until_settled(lambda: cls(store, store.metadata(name)))

    @property
    def metadata(self) -> ModelMetadata:
        return self._reader.metadata

    @property
    def epoch(self) -> bytes | None:
        """The namespace's epoch when the copy was last equal to Redis."""
        return None if self._overflow else self._reader.epoch

    def score(self, texts: list[str], fields: list[TextFields | None] | None) -> Scores:
        scores = self.score_parts(self.scoring_analyzer.parts(texts, fields))
        if corrections := self._reader.corrections:
            for at, label in enumerate(map(corrections.get, identities(texts, fields))):
                if label and (column := self.classifier.columns.get(label)) is not None:
                    scores.make_certain(at, column)
        return scores

    def score_parts(self, parts: Parts) -> Scores:
        """By the counts alone. It uses the parts up."""
        scores = self.classifier.score(parts.weighted(self.part_weights, in_place=True))
        return scores.averaged_over(parts, self.fitted_weights)

    def catch_up(self, *, quick: bool = False) -> bool:
        """Returns whether the copy now equals Redis. If not, it must not be used.

        With `quick`, it gives up on slow work, which another call can then do. Without, giving up
        means that the log does not lead from this copy to the model: load a new one.
        """
        try:
            self._reader.advance(most_bytes=_QUICK_LOG_BYTES if quick else None)
        except StaleSnapshot:
            return False
        if quick and self._overflow:
            return False
        self._apply()
        return True

    def _receive(self, cells: Cells) -> None:
        if self._overflow or len(cells := self.classifier.table.put_while_room(cells)):
            self._overflow.append(cells)

    def _apply(self) -> None:
        for cells in self._overflow:
            self.classifier.table.put(cells)
        self._overflow = []
        state, options = self.metadata.state, self.metadata.options
        if state.stamp != self._configured:
            tuning = options.tuning or Tuning(0, 0)
            self.classifier.configure(
                state.generation.labels, tuning.mixture, options.prior, set(options.retired_labels)
            )
            self.rules = UnsureRules(
                self.classifier.names,
                options.effective_threshold(),
                tuning.floors,
                options.fallback_label,
            )
            shares = {name: n / state.examples for name, n in state.generation.fields.items()}
            self.default_weights, self.fitted_weights = default_weights(shares), tuning.part_weights
            self.part_weights = self.default_weights | self.fitted_weights
            if options.boilerplate != self._boilerplate:
                self._boilerplate = options.boilerplate
                self.scoring_analyzer = self.analyzer.ignoring(options.boilerplate)
            self._configured = state.stamp


Borrow = Callable[[], AbstractContextManager[Replica]]  # gives the model, for this thread alone
