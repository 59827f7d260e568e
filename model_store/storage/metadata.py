"""What a model consists of, apart from its counts. Redis and exports hold these as JSON."""

from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from bayesq.model_store.bayes.intervals import interval
from bayesq.model_store.bayes.labels import Floor, Label, Prior
from bayesq.model_store.text.families import FAMILIES
from bayesq.model_store.text.passages import MAX_PASSAGES, Passage
from bayesq.model_store.text.recipe import Preset
from bayesq.protocol.limits import MAX_ID, MAX_REPLY

DEFAULT_THRESHOLD = 0.55
# Held-out examples often have near twins in the model, so new texts go wrong more often.
_NEW_TEXT_ERRORS = 1.6

Fraction = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
LabelName = Annotated[str, Meta(min_length=1, max_length=MAX_ID)]
Reply = Annotated[str, Meta(max_length=MAX_REPLY)]
Mixture = Annotated[  # nine factors for each family of features
    list[Annotated[float, Meta(ge=0, le=1e4)]],
    Meta(min_length=9 * FAMILIES, max_length=9 * FAMILIES),
]


class Generation(Struct):
    """One counting of a model's examples, under one analyzer."""

    id: str
    preset: Preset
    fingerprint: str
    labels: list[Label] = []
    fields: dict[str, int] = {}  # the examples that have each, by its name in lower case
    counted: int = 0  # while it is being built: the last sequence number included

    def sizes(self) -> dict[str, int]:
        return dict(sorted((each.name, each.examples) for each in self.labels if each.examples))


class Cutoff(Struct, array_like=True, frozen=True):
    """What answering only at or above a confidence gave, leave-one-out."""

    threshold: Fraction
    precision: Fraction
    answered: Fraction


class Threshold(NamedTuple):
    confidence: float  # infinite where every answer must be unsure
    is_proven: bool  # whether the sample shows that it meets the target


def threshold_for(target: float, cutoffs: list[Cutoff], sample_size: int) -> Threshold:
    """The lowest threshold whose precision is above the target by more than chance explains."""

    def lower_bound(cutoff: Cutoff) -> float:
        return interval(cutoff.precision, cutoff.answered * sample_size).low

    if proven := [each for each in cutoffs if lower_bound(each) >= target]:
        # The bound covers chance. The margin covers a bias, which no size of sample removes.
        wanted = min(1 - (1 - target) / _NEW_TEXT_ERRORS, max(each.precision for each in proven))
        return Threshold(min(each.threshold for each in proven if each.precision >= wanted), True)
    if not (likely := [each for each in cutoffs if each.precision >= target]):
        return Threshold(float("inf"), False)
    return Threshold(max(max(likely, key=lower_bound).threshold, DEFAULT_THRESHOLD), False)


class Tuning(Struct, frozen=True):
    changes: Count  # the model's `changes` when it was tuned
    examples: Count
    accuracy: Fraction | None = None
    mixture: Mixture | None = None
    cutoffs: list[Cutoff] = []
    floors: dict[str, Floor] = {}  # by label
    judged: Count = 0  # examples behind `accuracy` and `cutoffs`; format 1 does not say
    part_weights: dict[str, Annotated[float, Meta(ge=0, le=100)]] = {}  # by the part's name

    @property
    def sample_size(self) -> int:
        return self.judged or self.examples

    @property
    def is_outdated(self) -> bool:
        """Format 1 had no floors."""
        return self.accuracy is not None and not self.judged

    def at(self, threshold: float) -> Cutoff | None:
        return next((cutoff for cutoff in self.cutoffs if cutoff.threshold >= threshold), None)


class Tuned(Struct):
    """A tuning, with the generation that it was fitted to."""

    generation: str
    tuning: Tuning


class Options(Struct, frozen=True, forbid_unknown_fields=True):
    """Settings that apply without recounting."""

    threshold: Fraction = DEFAULT_THRESHOLD
    target_precision: Fraction | None = None  # overrides `threshold` once the model is tuned
    prior: Prior = "documents"
    window: Annotated[int, Meta(ge=1, le=2**40)] | None = None
    locked_labels: list[str] | None = None
    replies: dict[str, str] = {}
    unsure_reply: Reply | None = None
    fallback_label: LabelName | None = None
    declared_labels: dict[LabelName, Reply] = {}  # with their descriptions, which may be empty
    retired_labels: list[LabelName] = []
    renamed_labels: dict[LabelName, LabelName] = {}  # from each former name to the current one
    boilerplate: Annotated[list[Passage], Meta(max_length=MAX_PASSAGES)] = []
    tuning: Tuning | None = None

    def current_name(self, label: str) -> str:
        return self.renamed_labels.get(label, label)

    def threshold_for_target(self) -> Threshold | None:
        if self.target_precision is None:
            return None
        if not self.tuning or not self.tuning.cutoffs:
            return Threshold(max(self.threshold, DEFAULT_THRESHOLD), False)
        return threshold_for(self.target_precision, self.tuning.cutoffs, self.tuning.sample_size)

    def effective_threshold(self) -> float:
        chosen = self.threshold_for_target()
        return chosen.confidence if chosen else self.threshold


class State(Struct):
    """What every write to a model rewrites."""

    id: str  # new when a model of the same name is created or imported
    generation: Generation
    building: Generation | None = None
    version: int = 0
    stamp: str = ""  # random: a version number can recur after a failover
    options_stamp: str = ""
    position: int = 0  # bytes written to the change log so far
    sequence: int = 0  # the last number given to an example
    changes: int = 0  # examples added or removed so far
    rebuild_failure: str = ""  # why the last rebuild was given up
    history_since: int | None = None  # no kept version was replaced before this time

    @property
    def examples(self) -> int:
        return sum(label.examples for label in self.generation.labels)


class ModelMetadata(Struct, frozen=True):
    """A model at one instant, without its examples and counts."""

    name: str
    state: State
    options: Options

    def labels(self) -> dict[str, int]:
        """Every label with its number of examples, which is 0 for some declared or retired ones."""
        named = dict.fromkeys([*self.options.declared_labels, *self.options.retired_labels], 0)
        return dict(sorted((named | self.state.generation.sizes()).items()))

    def answerable_labels(self) -> dict[str, int]:
        """Those that have examples and are not retired."""
        retired, sizes = set(self.options.retired_labels), self.state.generation.sizes()
        return {label: size for label, size in sizes.items() if label not in retired}
