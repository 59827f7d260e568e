"""Works through the feedback that came with a lease, strictly in order."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

import msgspec

from bayesq.model_store.errors import ModelError
from bayesq.model_store.storage.pace import Pace
from bayesq.producer.wire.feedback import Feedback, parse_feedback
from bayesq.producer.wire.fields import FEEDBACK, Fields, as_key, decode
from bayesq.producer.wire.limits import MESSAGES
from bayesq.worker import set_aside
from bayesq.worker.learning import building, examples
from bayesq.worker.learning.lease import Lease, LeaseLost, Progress, Write
from bayesq.worker.learning.operations import LEAVE_COUNTS_ALONE, OPERATIONS, Operation
from bayesq.worker.line import Line
from bayesq.worker.link import Link
from bayesq.worker.logs import log
from bayesq.worker.models import Models
from bayesq.worker.turns import MAX_STRIKES, Grant

_STAND_BACK_SECONDS = 1.0
_MOST_POISONS = 3  # in one batch; then the fault is hardly the examples', and the rest go too


class Learner:
    def __init__(self, link: Link, models: Models) -> None:
        self.link, self.models = link, models
        self.pace, self.index = Pace(), set_aside.Index(link)
        self.stands_back_until = 0.0
        self._lease: Lease | None = None
        self.line = Line(link.pool)

    def settle(self) -> None:
        """Waits for a write sent in a hurry. If it was refused, its feedback comes again."""
        if self.line.busy:
            self.line.receive()

    def step_down(self) -> None:
        """Before a clean stop, which the next learner would otherwise take for a death."""
        if self._lease and self._lease.held:
            with suppress(LeaseLost):
                self._lease.commit(Write(release=True))
        self.settle()

    def work(self, grant: Grant, taken: int, *, hurried: bool) -> Iterator[None]:
        """Yields after each write, so that the worker can classify in between."""
        lease = self._lease = Lease(self.link, self.models, grant, self.line if hurried else None)
        try:
            self._slow_down(lease)
            for _ in _Shift(self, lease, grant, taken).work():
                self._slow_down(lease)
                if lease.held:
                    yield
        except LeaseLost:
            return
        except Exception:
            # Without the lease, the model may change under any read. That is nobody's fault.
            if not lease.is_lost():
                raise
        if lease.wary:
            yield  # a wary turn brings no texts, so the next one must

    def _slow_down(self, lease: Lease) -> None:
        if lease.wary:
            self.pace.examples = 1


class _Shift:
    def __init__(self, learner: Learner, lease: Lease, grant: Grant, taken: int) -> None:
        self._learner, self._grant, self._taken = learner, grant, taken
        self._link, self._models = learner.link, learner.models
        self._fields: dict[str, Fields] = dict(grant.entries)
        self.lease = lease

    def work(self) -> Iterator[None]:
        grant, lease = self._grant, self.lease
        entries = [parse_feedback(entry, fields) for entry, fields in grant.entries]
        retries = self._retries(entries)
        progress = msgspec.json.decode(grant.progress or b"{}", type=Progress)
        lease.ahead = grant.paused and grant.scanned != "0-0"

        def kind(feedback: Feedback) -> tuple[Any, ...]:
            alone = feedback.op or not feedback.items or feedback.entry in retries
            waits = grant.paused and not feedback.frees_memory
            replayed = feedback.frees_memory and _order(feedback.entry) <= _order(grant.scanned)
            return waits, replayed, feedback.model, alone and feedback.entry

        for (waits, lease.quiet, model, alone), grouped in groupby(entries, kind):
            group = list(grouped)
            if waits:
                lease.pass_over(group[-1])
            elif group[0].entry in retries:
                self._drop_retry(group[0])
            elif grant.strikes >= MAX_STRIKES:
                self._set_aside(group[0], progress)
            elif group[0].fault:
                self._reject(group[0], group[0].fault.code, str(group[0].fault))
            else:
                if group[0].op not in LEAVE_COUNTS_ALONE:
                    yield from self._make_countable(model)
                if group[0].op:
                    yield from self._operate(group[0], progress)
                elif alone:
                    self._finish(Write(), group[0], examples.answer(group[0], [], 0))
                else:
                    run = examples.Run(
                        lease, self._learner.pace, self._learner.index, model, self._taken
                    )
                    yield from run.apply(group, progress)
            progress = Progress()

    def _retries(self, entries: list[Feedback]) -> set[str]:
        """Entries whose token belongs to another entry."""
        keys = [feedback.retry_key for feedback in entries if feedback.retry_key]
        stored = (
            self._link.redis.hmget(f"{self._link.prefix}tokens:{FEEDBACK}", keys) if keys else []
        )
        firsts = {key: entry.decode() for key, entry in zip(keys, stored, strict=True) if entry}
        return {
            feedback.entry
            for feedback in entries
            if feedback.retry_key
            and firsts.setdefault(feedback.retry_key, feedback.entry) != feedback.entry
        }

    def _make_countable(self, model: str) -> Iterator[None]:
        """Never touches counts that another analyzer made: leaves them to it, or recounts them."""
        while (head := self._models.head(model)) and (
            building.is_foreign(head.state.generation)
            or (head.state.building and building.is_foreign(head.state.building))
        ):
            generation = head.state.generation
            if building.is_foreign(generation) and building.is_served(self._link, generation):
                self._learner.stands_back_until = time.monotonic() + _STAND_BACK_SECONDS
                self.lease.commit(Write(release=True))
                raise LeaseLost
            self.lease.commit(
                Write(change=building.advance(self._link.store, self._learner.pace, head))
            )
            yield

    def _operate(self, feedback: Feedback, progress: Progress) -> Iterator[None]:
        if feedback.op not in OPERATIONS:
            return self._reject(
                feedback, "malformed", f"`op` must be one of {', '.join(OPERATIONS)}"
            )
        operation = Operation(
            self._link.store,
            self._learner.pace,
            feedback.model,
            feedback.args,
            progress,
            self._taken,
        )
        while True:
            try:
                step = OPERATIONS[feedback.op](operation, self._models.head(feedback.model))
            except ModelError as error:
                return self._reject(feedback, error.code, str(error))
            write = Write(change=step.change)
            if step.last:
                write.follow_up = (
                    ["model", feedback.model, "op", "rebuild"] if step.build_on else []
                )
                answer = ["status", "ok", "outcome", feedback.op, "changed", str(progress.changed)]
                self._finish(write, feedback, answer)
                yield
                return None
            self.lease.note(write, feedback, progress)
            self.lease.commit(write)
            yield

    def _drop_retry(self, feedback: Feedback) -> None:
        write = Write()
        write.counters[f"retries\n{FEEDBACK}"] = 1
        self._finish(write, feedback, None)

    def _reject(self, feedback: Feedback, code: str, message: str) -> None:
        write, fields = Write(), self._fields[feedback.entry]
        write.rejected = [set_aside.whole(feedback, fields, code, message)]
        write.counters["feedback\n\nrejected"] = 1
        self._finish(write, feedback, self._refusal(feedback, code, message))

    def _set_aside(self, feedback: Feedback, progress: Progress) -> None:
        """Takes out the example that is next, or the whole entry if it has none."""
        log.error("workers kept failing on feedback entry %s: setting it aside", feedback.entry)
        write, left = Write(), feedback.items[len(progress.outcomes) :]
        if progress.outcomes.count("poison") + 1 < _MOST_POISONS:
            left = left[:1]
        progress.outcomes += ["poison"] * len(left)
        fields, message = self._fields[feedback.entry], MESSAGES["poison"]
        write.dead = [set_aside.example(feedback, item, "poison") for item in left] or [
            set_aside.whole(feedback, fields, "poison", message)
        ]
        write.counters[f"dead\n{FEEDBACK}"] = len(write.dead)
        if not left:
            self.lease.finish(write, feedback, self._refusal(feedback, "poison", message))
        elif len(progress.outcomes) == len(feedback.items):
            self.lease.finish(write, feedback, examples.answer(feedback, progress.outcomes, 0))
        else:
            self.lease.note(write, feedback, progress)
            write.release = True
        self.lease.commit(write)

    def _refusal(self, feedback: Feedback, code: str, message: str) -> list[Any]:
        id = as_key(decode(self._fields[feedback.entry].get(b"id", b""))) or ""
        return ["id", id, "status", "error", "outcome", "rejected", "code", code, "error", message]

    def _finish(self, write: Write, feedback: Feedback, answer: list[Any] | None) -> None:
        self.lease.finish(write, feedback, answer)
        self.lease.commit(write)


def _order(entry: str) -> tuple[int, ...]:
    return tuple(map(int, entry.split("-")))
