"""The name of every key in Redis. Lua scripts get theirs from here too, through `scripts.py`."""

from dataclasses import dataclass
from typing import Self

INBOX, BULK, FEEDBACK = "inbox", "bulk", "feedback"
TEXT_QUEUES = (INBOX, BULK)
QUEUES = (*TEXT_QUEUES, FEEDBACK)
WORKER_GROUP = "workers"  # the consumer group through which workers share the text queues


@dataclass(frozen=True)
class Keys:
    """The keys of one shard, which all start with its prefix. A single server is one shard."""

    prefix: str

    @classmethod
    def of(cls, namespace: str) -> Self:
        return cls(f"{namespace}:")

    @property
    def format(self) -> str:
        """String: the version of everything stored under the prefix."""
        return f"{self.prefix}format"

    # Requests and answers

    def queue(self, name: str) -> str:
        """Stream: the requests of one of `QUEUES`."""
        return f"{self.prefix}{name}"

    @property
    def inbox(self) -> str:
        return self.queue(INBOX)

    @property
    def bulk(self) -> str:
        return self.queue(BULK)

    @property
    def feedback(self) -> str:
        return self.queue(FEEDBACK)

    @property
    def results(self) -> str:
        """Stream: the answers to requests with no `reply_to`."""
        return f"{self.prefix}results"

    def reply_stream(self, reply_to: str) -> str:
        """Stream: the answers to requests with that `reply_to`."""
        return f"{self.results}:{reply_to}"

    def results_for(self, reply_to: str | None) -> str:
        return self.reply_stream(reply_to) if reply_to else self.results

    @property
    def rejected(self) -> str:
        """Stream: feedback that was refused."""
        return f"{self.prefix}rejected"

    @property
    def dead(self) -> str:
        """Stream: requests that workers kept failing on."""
        return f"{self.prefix}dead"

    def tokens(self, queue: str) -> str:
        """Hash: a request's retry key to the first entry that had it."""
        return f"{self.prefix}tokens:{queue}"

    def token_order(self, queue: str) -> str:
        """List: the retry keys of served requests, oldest first."""
        return f"{self.tokens(queue)}:order"

    # Retained texts

    def record(self, name: str) -> str:
        """String: texts that were classified together, with their answers."""
        return f"{self.prefix}record:{name}"

    def records(self, queue: str, owner: str) -> str:
        """List: a model's records from a queue, oldest first. `owner` is its name's SHA-1."""
        return f"{self.prefix}records:{queue}:{owner}"

    def retained_bytes(self, queue: str) -> str:
        """Sorted set: models, by the bytes of their records from a queue."""
        return f"{self.prefix}retained:{queue}"

    def shortened(self, queue: str) -> str:
        """Set: the models whose last record to go went for lack of room, not for its age."""
        return f"{self.prefix}shortened:{queue}"

    @property
    def ids(self) -> str:
        """Hash: a caller's id, as `id_field`, to the place of its text in a record."""
        return f"{self.prefix}ids"

    @property
    def superseded(self) -> str:
        """Hash: an id to the places of its older texts, while feedback waits that may mean them."""
        return f"{self.prefix}superseded"

    @property
    def erase_on_arrival(self) -> str:
        """Hash: an id to an order to erase its texts that are still queued, once answered."""
        return f"{self.prefix}erase-on-arrival"

    @property
    def awaited(self) -> str:
        """Hash: a submitted id, as `id_field`, to the entry in which its text still waits."""
        return f"{self.prefix}awaited"

    @property
    def unsure(self) -> str:
        """List: the newest records that have a text for the review queue."""
        return f"{self.prefix}unsure"

    # Trimming

    @property
    def sizes(self) -> str:
        """Hash: the bytes of each queue's records, of the results, and of all reply streams."""
        return f"{self.prefix}sizes"

    @property
    def replies(self) -> str:
        """Sorted set: the reply streams, by when they were last written."""
        return f"{self.prefix}replies"

    @property
    def grown_replies(self) -> str:
        """Set: the reply streams written since they were last trimmed."""
        return f"{self.replies}:grown"

    @property
    def reply_sizes(self) -> str:
        """Hash: each reply stream's part of their joint budget."""
        return f"{self.replies}:sizes"

    @property
    def stalled(self) -> str:
        """Hash: a results stream that a consumer group holds over its budget, to a message."""
        return f"{self.prefix}stalled"

    # Models. Their keys are named by random ids, never by users' names.

    @property
    def models(self) -> str:
        """Hash: a model's name to its id."""
        return f"{self.prefix}models"

    def model(self, id: str) -> str:
        """Hash: the model's state and options, as JSON."""
        return f"{self.prefix}model:{id}"

    def examples(self, id: str) -> str:
        """Hash: an example's id to the example and its history."""
        return f"{self.model(id)}:examples"

    def example_order(self, id: str) -> str:
        """Sorted set: the examples' ids, in the order of learning."""
        return f"{self.model(id)}:order"

    def variants(self, id: str) -> str:
        """Sorted set: the ids derived from a text and its fields, for `forget` by text to find."""
        return f"{self.model(id)}:variants"

    def change_log(self, id: str) -> str:
        """Stream: the counts that each write changed."""
        return f"{self.model(id)}:log"

    def live_hits(self, id: str) -> str:
        """Hash: for each label, whether the model already had its recent feedback right."""
        return f"{self.model(id)}:live"

    def counts(self, generation: str) -> str:
        """Hash: 8 bytes of feature and 2 of label index, to a count in 65,536ths."""
        return f"{self.prefix}counts:{generation}"

    def corrections(self, generation: str) -> str:
        """Sorted set: hashes of the texts that feedback has labelled, with their labels."""
        return f"{self.prefix}corrections:{generation}"

    def recipe(self, generation: str) -> str:
        """String: the preset, stop words and dictionary that the counts were made with."""
        return f"{self.prefix}recipe:{generation}"

    def erasures(self, owner: str) -> str:
        """Set: salted hashes of what a model has forgotten. `owner` is its name's SHA-1."""
        return f"{self.prefix}erasures:{owner}"

    def erasure_salts(self, owner: str) -> str:
        """Set: the salts of those hashes."""
        return f"{self.erasures(owner)}:salts"

    @property
    def staged(self) -> str:
        """Sorted set: the ids of imports under way, by when they were last written."""
        return f"{self.prefix}staged"

    @property
    def epoch(self) -> str:
        """String: the stamp of the last write to any model."""
        return f"{self.prefix}epoch"

    # Workers

    @property
    def workers(self) -> str:
        """Sorted set: workers, by when each counts as dead."""
        return f"{self.prefix}workers"

    @property
    def worker_info(self) -> str:
        """Hash: a worker's name to what it last said about itself."""
        return f"{self.workers}:facts"

    @property
    def learner(self) -> str:
        """Hash: the learner's lease, and its progress through unfinished feedback."""
        return f"{self.prefix}learner"

    @property
    def tunings(self) -> str:
        """Hash: the name of a model that is due to be tuned, to how that stands."""
        return f"{self.prefix}tunings"

    @property
    def wakeups(self) -> str:
        """Stream: an entry wakes the threads that wait for work, and says nothing else."""
        return f"{self.prefix}bell"

    @property
    def upkeep(self) -> str:
        """String: exists while the next round of upkeep is not due."""
        return f"{self.prefix}upkeep"

    @property
    def metrics(self) -> str:
        """Hash: the counters of `counters.py`."""
        return f"{self.prefix}metrics"

    @property
    def paused(self) -> str:
        """String: why intake and learning are paused, while they are."""
        return f"{self.prefix}paused"

    @property
    def learning_paused(self) -> str:
        """String: why learning is paused, while it is. That begins before intake pauses too."""
        return f"{self.paused}:learning"

    @property
    def feedback_limit(self) -> str:
        """String: the bytes of feedback that may wait, given the memory that is left."""
        return f"{self.feedback}:limit"

    @property
    def suspended(self) -> str:
        """String: a short-lived copy of `rq_suspended`, for clients that may not read RQ's keys."""
        return f"{self.prefix}suspended"

    # RQ's own, which no prefix applies to

    @property
    def rq_suspended(self) -> str:
        return "rq:suspended"

    def rq_queue(self, namespace: str) -> str:
        return f"rq:queue:{namespace}"


def id_field(model: str, id: str) -> str:
    """Names an id in a hash that all models share. A model's name holds no newline."""
    return f"{model}\n{id}"
