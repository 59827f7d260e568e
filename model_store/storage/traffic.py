"""The texts that a model has classified, for as long as they are retained."""

from collections.abc import Iterator
from hashlib import sha1
from itertools import accumulate, takewhile

from bayesq.protocol.keys import TEXT_QUEUES
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.wire import records, retained_text

_PAGE_BYTES, _PAGE_RECORDS = 500_000, 250


def recent_texts(namespace: Namespace, model: str, most_records: int) -> Iterator[str]:
    """Newest first. Of a very large record it gives only the first texts."""
    keys, owner = namespace.keys, sha1(model.encode()).hexdigest()
    lists = (namespace.redis.lrange(keys.records(q, owner), -most_records, -1) for q in TEXT_QUEUES)
    # Each item is a record's name, its time and its bytes.
    items = [item.split() for each in lists for item in each]
    items = sorted(items, key=lambda item: int(item[1]))[::-1][:most_records]
    while items:
        sizes = accumulate(int(size) for _, _, size in items[:_PAGE_RECORDS])
        fitting = sum(1 for _ in takewhile(lambda total: total <= _PAGE_BYTES, sizes))
        names = [keys.record(name.decode()) for name, _, _ in items[: max(fitting, 1)]]
        if fitting:
            page = namespace.redis.mget(names)
        else:
            page = [namespace.redis.getrange(names[0], 0, 2 * _PAGE_BYTES)]
        for record in filter(None, page):
            for packed in reversed(records.unpack_texts(record)):
                yield retained_text.unpack(packed)[0].decode()
        del items[: len(names)]
