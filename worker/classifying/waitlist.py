"""Requests whose model is loading. They wait here, so that other models' requests need not."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass, field

from bayesq.protocol.wire.requests import Request, fields_of
from bayesq.worker.classifying.batch import Batch
from bayesq.worker.model_cache import Loading

_MOST_CHARACTERS = 32_000_000  # from one queue; past that, the queue is not read
_REQUEST_CHARACTERS = 500  # what a request takes beside its texts
_RELEASED_AT_ONCE = 2  # batches; more than can arrive meanwhile, so that a line gets shorter


@dataclass
class _Line:
    """One model's batches from one queue, oldest first."""

    loading: Loading
    batches: deque[Batch] = field(default_factory=deque)


class Waitlist:
    def __init__(self) -> None:
        self._lines: dict[tuple[str, str], _Line] = {}  # by queue and model
        self._characters = Counter[str]()

    def __bool__(self) -> bool:
        return bool(self._lines)

    @property
    def has_ready(self) -> bool:
        return any(line.loading.future.done() for line in self._lines.values())

    @property
    def has_crashed_before(self) -> bool:
        """Leaves out what waits for a recount: the learner may need `retrying_a_crash` for it."""
        lines = (line for line in self._lines.values() if not line.loading.is_foreign)
        return any(each.crash_count for line in lines for each in line.batches)

    def has_room(self, queue: str) -> bool:
        return self._characters[queue] < _MOST_CHARACTERS

    def wait(self) -> None:
        wait([line.loading.future for line in self._lines.values()], return_when=FIRST_COMPLETED)

    def add(self, batch: Batch, loading: Loading) -> None:
        """Takes one model's part of a batch from `admit`, which is older than any still here."""
        line = self._lines.setdefault((batch.queue, batch.requests[0].model), _Line(loading))
        line.loading = loading
        line.batches.appendleft(batch)
        self._characters[batch.queue] += _size(batch)

    def admit(self, new: list[Batch]) -> Iterator[Batch]:
        """The batches to score now. A new request stays behind its model's older ones."""
        for key in list(self._lines):
            for _ in range(_RELEASED_AT_ONCE):
                if (line := self._lines.get(key)) and line.loading.future.done():
                    batch = line.batches.popleft()
                    self._characters[batch.queue] -= _size(batch)
                    if not line.batches:
                        del self._lines[key]
                    yield batch
        for batch in new:
            yield self._without_waiting_models(batch) if self._lines else batch

    def _without_waiting_models(self, batch: Batch) -> Batch:
        free, waiting = list[Request](), defaultdict[str, list[Request]](list)
        for request in batch.requests:
            is_waiting = (batch.queue, request.model) in self._lines
            (waiting[request.model] if is_waiting else free).append(request)
        for model, requests in waiting.items():
            self._lines[batch.queue, model].batches.append(part := batch.only(requests))
            self._characters[batch.queue] += _size(part)
        return batch.only(free)


def _size(batch: Batch) -> int:
    values = (text for each in fields_of(batch.requests) or () if each for text in each.values())
    texts = sum(_REQUEST_CHARACTERS + sum(map(len, each.texts)) for each in batch.requests)
    return texts + sum(map(len, values))
