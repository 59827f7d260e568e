"""The blocking client."""

import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any, Self, TypeVar, cast

from redis import RedisError

from bayesq.producer.calls import classifying, collecting, teaching
from bayesq.producer.calls.outgoing import GivenFields, checked_name
from bayesq.producer.calls.session import Session
from bayesq.producer.calls.steps import Abandoned, Batch, Call, Emit, Send
from bayesq.protocol import connection
from bayesq.protocol.settings import Settings
from bayesq.protocol.wire.answers import Explanation, Receipt, Result, Summary
from bayesq.protocol.wire.fields import DEFAULT_MODEL

T = TypeVar("T")
Text = str | Mapping[str, Any]  # or {"text": ..., "id": ..., "fields": {...}}


class BaseClient:
    def __init__(
        self,
        url: str | None = None,
        *,
        model: str = DEFAULT_MODEL,
        namespace: str | None = None,
        timeout: float | None = 60,
        settings: Settings | None = None,
    ) -> None:
        """Connects on first use. `timeout` bounds each wait for Redis, for room or for an answer.

        `settings` stands in for `url`, `namespace` and the environment.
        """
        self.model = checked_name(model, "a model's name")
        self._session = Session(
            settings or Settings.load(redis_url=url, namespace=namespace), timeout
        )
        self._pool = self._open_pool(self._session.settings)

    def _open_pool(self, settings: Settings) -> Any:
        return connection.open_pool(settings)


class Client(BaseClient):
    """Talks to a bayesq service about one model. Safe across threads and forks."""

    def classify(
        self, text: str, *, id: str | None = None, fields: GivenFields = None, top: int = 0
    ) -> Result:
        """Waits for the answer. With `top`, it also lists that many best labels."""
        return self._run(classifying.classify(self._session, self.model, text, fields, id, top))

    def classify_many(
        self,
        texts: Iterable[Text],
        *,
        ids: Iterable[str] | None = None,
        top: int = 0,
        dry: bool = False,
    ) -> Iterator[Result]:
        """Yields answers in order, in bounded memory. `dry` texts are not retained or counted."""
        call = classifying.classify_many(self._session, self.model, ids, top, dry)
        return self._drive(call, several(texts))

    def explain(self, text: str, *, fields: GivenFields = None) -> Explanation:
        """The answer, and each word's part in it. Nothing is retained."""
        return self._run(classifying.explain(self._session, self.model, text, fields))

    def submit(
        self,
        text: str,
        id: str | None = None,
        *,
        fields: GivenFields = None,
        reply_to: str | None = None,
    ) -> str:
        """Returns the id once the text is queued. Get the answer from `result` or `results`."""
        return self._run(classifying.submit(self._session, self.model, text, fields, id, reply_to))

    def submit_many(
        self,
        texts: Iterable[Text],
        ids: Iterable[str] | None = None,
        *,
        reply_to: str | None = None,
    ) -> list[str]:
        call = classifying.submit_many(self._session, self.model, ids, reply_to)
        return self._run(call, several(texts))

    def result(self, id: str, timeout: float | None = None) -> Result:
        """Waits for the answer to the id's latest submission, from whichever process."""
        return self._run(collecting.result(self._session, self.model, id, timeout))

    def results(
        self,
        group: str,
        *,
        consumer: str = "default",
        reply_to: str | None = None,
        timeout: float | None = None,
    ) -> Iterator[Result]:
        """Yields every model's answers at least once, until none has come for `timeout` seconds."""
        return self._drive(collecting.results(self._session, group, consumer, reply_to, timeout))

    def feedback(
        self,
        label: str,
        *,
        text: str | None = None,
        id: str | None = None,
        fields: GivenFields = None,
        source: str | None = None,
        wait: bool = True,
    ) -> Receipt | None:
        """Learns or corrects one example. Raises `Rejected` if the worker refuses it."""
        return self._run(
            teaching.feedback(self._session, self.model, label, text, fields, id, source, wait)
        )

    def feedback_many(
        self,
        examples: Iterable[Mapping[str, Any]],
        *,
        source: str | None = None,
        mode: str | None = None,
        wait: bool = True,
        observe: teaching.Observer | None = None,
    ) -> Summary | None:
        """Learns in order. A rejected example stops no other, and is listed in the summary."""
        call = teaching.feedback_many(self._session, self.model, source, mode, wait, observe)
        return self._run(call, several(examples))

    def forget(
        self, id: str | None = None, *, text: str | None = None, wait: bool = True
    ) -> bool | None:
        """Removes an example and the text retained under its id. Says whether it found either."""
        return self._run(teaching.forget(self._session, self.model, id, text, wait))

    def operate(self, op: str, **args: Any) -> int:
        """Runs a model operation, such as "delete". Returns how many examples it changed."""
        return self._run(teaching.operate(self._session, self.model, op, args))

    def close(self) -> None:
        self._pool.disconnect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, call: Call[T], items: Iterable[Any] = ()) -> T:
        try:
            next(self._drive(call, items))
        except StopIteration as end:
            return cast(T, end.value)
        raise AssertionError("this call yields no items")

    def _drive(self, call: Call[T], items: Iterable[Any] = ()) -> Generator[Any, None, T]:
        source = iter(items)
        reply: Any = None
        while True:
            try:
                step = call.throw(reply) if isinstance(reply, Exception) else call.send(reply)
            except StopIteration as end:
                return cast(T, end.value)
            try:
                if isinstance(step, Send):
                    reply = self._send(step)
                    continue
                reply = None
                if isinstance(step, Emit):
                    yield from step.items
                elif isinstance(step, Batch):
                    any(map(step.add, source))
                else:
                    time.sleep(step.seconds)
            except GeneratorExit:
                reply = Abandoned()

    def _send(self, step: Send) -> list[Any] | RedisError:
        try:
            return connection.run(self._pool, step.commands)
        except RedisError as error:
            return error


def several(items: T) -> T:
    if isinstance(items, str | bytes | Mapping):
        raise TypeError(f"expected an iterable of items, not one {type(items).__name__}")
    return items
