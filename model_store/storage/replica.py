"""A process's copy of one model, kept equal to Redis."""

from bayesq.model_store.bayes.classifier import Classifier
from bayesq.model_store.records import Head
from bayesq.model_store.storage.follower import Follower, until_settled
from bayesq.model_store.storage.store import Moved, Store
from bayesq.model_store.text.analyzer import analyzer_for


class Replica:
    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name
        until_settled(self._load)

    @property
    def head(self) -> Head:
        return self._follower.head

    @property
    def epoch(self) -> bytes | None:
        """Read in one step with the model, since Redis may be restored to an earlier one."""
        return self._follower.epoch if self._whole else None

    def sync(self) -> None:
        before = self.head.state.stamp
        try:
            if not self._whole:  # a load was cut short
                raise Moved
            self._follower.advance()
        except Moved:
            until_settled(self._load)
        else:
            if self.head.state.stamp != before:
                self._configure()

    def _load(self) -> None:
        self._whole = False
        head = self._store.head(self._name)
        generation = head.state.generation
        self.analyzer = analyzer_for(self._store.recipe(generation))
        size = self._store.redis.hlen(self._store.counts_key(generation))
        self.classifier = Classifier(generation.preset, size)
        self._follower = Follower(self._store, head, self.classifier.table.put)
        self._follower.scan_counts()
        self._configure()
        self._whole = True

    def _configure(self) -> None:
        options = self.head.options
        mixture = options.tuning.mixture if options.tuning else None
        self.classifier.configure(self.head.state.generation.labels, mixture, options.prior)
        self.threshold = options.effective_threshold()
