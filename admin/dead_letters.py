"""Requests that were not served: dead letters, and rejected feedback."""

from collections.abc import Iterator, Sequence

from bayesq.protocol.errors import BayesqError
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.scripts import Script, lua
from bayesq.protocol.wire import set_aside

_RETRY = Script(lua(__package__, "retry", NOTES=len(set_aside.NOTES)))


def dead_letters(namespace: Namespace) -> Iterator[dict[str, str]]:
    """Each one's fields, and its id as `entry`, oldest first."""
    return _read(namespace, namespace.keys.dead)


def rejected_feedback(namespace: Namespace) -> Iterator[dict[str, str]]:
    return _read(namespace, namespace.keys.rejected)


def retry(namespace: Namespace, entries: Sequence[str] | None) -> int:
    """Queues these dead letters again, or all for None. Returns how many there were."""
    return sum(namespace.run(_RETRY, entry) for entry in _existing(namespace, entries))


def drop(namespace: Namespace, entries: Sequence[str] | None) -> int:
    dead = namespace.keys.dead
    return sum(namespace.redis.xdel(dead, entry) for entry in _existing(namespace, entries))


def _read(namespace: Namespace, stream: str) -> Iterator[dict[str, str]]:
    for entry, fields in set_aside.read(namespace, stream):
        texts = {k.decode(errors="replace"): v.decode(errors="replace") for k, v in fields.items()}
        yield texts | {"entry": entry}


def _existing(namespace: Namespace, entries: Sequence[str] | None) -> Sequence[str]:
    known = [entry for entry, _ in set_aside.read(namespace, namespace.keys.dead)]
    if missing := set(entries or ()).difference(known):
        raise BayesqError(f"there is no dead letter {min(missing)}: see `bayesq dead list`")
    return known if entries is None else entries
