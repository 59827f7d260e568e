"""The asyncio client."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable, Mapping
from typing import Any, Self, TypeVar

import redis.asyncio
from redis import RedisError

from bayesq.producer.calls import classifying, collecting, teaching
from bayesq.producer.calls.outgoing import GivenFields
from bayesq.producer.calls.steps import Abandoned, Batch, Call, Emit, Send
from bayesq.producer.client import BaseClient, Text, several
from bayesq.protocol import connection
from bayesq.protocol.settings import Settings
from bayesq.protocol.wire.answers import Explanation, Receipt, Result, Summary

T = TypeVar("T")
Many = Iterable[T] | AsyncIterable[T]


class AsyncClient(BaseClient):
    """`Client` for one event loop. Its methods mean the same, and also take async iterables."""

    async def classify(
        self, text: str, *, id: str | None = None, fields: GivenFields = None, top: int = 0
    ) -> Result:
        return await self._run(
            classifying.classify(self._session, self.model, text, fields, id, top)
        )

    def classify_many(
        self,
        texts: Many[Text],
        *,
        ids: Iterable[str] | None = None,
        top: int = 0,
        dry: bool = False,
    ) -> AsyncGenerator[Result, None]:
        call = classifying.classify_many(self._session, self.model, ids, top, dry)
        return self._drive(call, several(texts), [])

    async def explain(self, text: str, *, fields: GivenFields = None) -> Explanation:
        return await self._run(classifying.explain(self._session, self.model, text, fields))

    async def submit(
        self,
        text: str,
        id: str | None = None,
        *,
        fields: GivenFields = None,
        reply_to: str | None = None,
    ) -> str:
        return await self._run(
            classifying.submit(self._session, self.model, text, fields, id, reply_to)
        )

    async def submit_many(
        self, texts: Many[Text], ids: Iterable[str] | None = None, *, reply_to: str | None = None
    ) -> list[str]:
        call = classifying.submit_many(self._session, self.model, ids, reply_to)
        return await self._run(call, several(texts))

    async def result(self, id: str, timeout: float | None = None) -> Result:
        return await self._run(collecting.result(self._session, self.model, id, timeout))

    def results(
        self,
        group: str,
        *,
        consumer: str = "default",
        reply_to: str | None = None,
        timeout: float | None = None,
    ) -> AsyncGenerator[Result, None]:
        return self._drive(
            collecting.results(self._session, group, consumer, reply_to, timeout), (), []
        )

    async def feedback(
        self,
        label: str,
        *,
        text: str | None = None,
        id: str | None = None,
        fields: GivenFields = None,
        source: str | None = None,
        wait: bool = True,
    ) -> Receipt | None:
        call = teaching.feedback(self._session, self.model, label, text, fields, id, source, wait)
        return await self._run(call)

    async def feedback_many(
        self,
        examples: Many[Mapping[str, Any]],
        *,
        source: str | None = None,
        mode: str | None = None,
        wait: bool = True,
        observe: teaching.Observer | None = None,
    ) -> Summary | None:
        call = teaching.feedback_many(self._session, self.model, source, mode, wait, observe)
        return await self._run(call, several(examples))

    async def forget(
        self, id: str | None = None, *, text: str | None = None, wait: bool = True
    ) -> bool | None:
        return await self._run(teaching.forget(self._session, self.model, id, text, wait))

    async def operate(self, op: str, **args: Any) -> int:
        return await self._run(teaching.operate(self._session, self.model, op, args))

    async def close(self) -> None:
        await self._pool.disconnect()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _open_pool(self, settings: Settings) -> Any:
        return connection.open_pool(settings, redis.asyncio)

    async def _run(self, call: Call[T], items: Many[Any] = ()) -> T:
        returned: list[T] = []
        await anext(self._drive(call, items, returned), None)
        return returned[0]

    async def _drive(
        self, call: Call[T], items: Many[Any], returned: list[T]
    ) -> AsyncGenerator[Any, None]:
        source = aiter(items) if isinstance(items, AsyncIterable) else iter(items)
        reply: Any = None
        while True:
            try:
                step = call.throw(reply) if isinstance(reply, Exception) else call.send(reply)
            except StopIteration as end:
                returned.append(end.value)  # an async generator cannot return a value
                return
            try:
                if isinstance(step, Send):
                    reply = await self._send(step)
                    continue
                reply = None
                if isinstance(step, Emit):
                    for item in step.items:
                        yield item
                elif not isinstance(step, Batch):
                    await asyncio.sleep(step.seconds)
                elif isinstance(source, AsyncIterator):
                    async for item in source:
                        if step.add(item):
                            break
                else:
                    any(map(step.add, source))
            except GeneratorExit:
                reply = Abandoned()

    async def _send(self, step: Send) -> list[Any] | RedisError:
        try:
            return await connection.run_async(self._pool, step.commands)
        except RedisError as error:
            return error
