"""Which models are due to be tuned. Anyone may ask, and one worker's tuner takes each."""

from typing import NamedTuple

import msgspec

from bayesq.model_store.storage.metadata import ModelMetadata, State, Tuned
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.presence import LIVENESS_LUA
from bayesq.protocol.scripts import Script, lua
from bayesq.protocol.wakeups import WAKEUPS_LUA

_TUNINGS = LIVENESS_LUA, WAKEUPS_LUA, lua(__package__, "tunings")
_REQUEST = Script(*_TUNINGS, "return request(unpack(ARGV))", flags="allow-oom")
_CLAIM = Script(*_TUNINGS, "return claim(unpack(ARGV))", flags="allow-oom")
_FINISH = Script(*_TUNINGS, "return finish(unpack(ARGV))", flags="allow-oom")


class Claim(NamedTuple):
    model: str | None  # None if no model is due
    last_wakeup: bytes


def is_tuned(metadata: ModelMetadata, since: State) -> bool:
    """Whether the model has a tuning that takes in `since`, or is no longer that model."""
    tuning = metadata.options.tuning
    is_current = tuning and tuning.changes >= since.changes and not tuning.is_outdated
    return metadata.state.id != since.id or bool(is_current)


def request_tuning(namespace: Namespace, model: str, *, retry: bool = False) -> bool:
    """Does nothing while one is under way. Returns False if the last one has just failed.

    A failure stands for a minute, unless `retry` clears it.
    """
    return bool(namespace.run(_REQUEST, model, "retry" if retry else ""))


def suggest_tuning(namespace: Namespace, model: str) -> None:
    """Gives way to any other tuning, so that a tuner stays free for one that someone waits for."""
    namespace.run(_REQUEST, model, "if idle")


def claim_tuning(namespace: Namespace, tuner: str) -> Claim:
    """A tuner's name is its worker's, a space and a number."""
    model, last_wakeup = namespace.run(_CLAIM, tuner)
    return Claim(model and model.decode(), last_wakeup)


def finish_tuning(namespace: Namespace, tuner: str, model: str, result: Tuned | None) -> None:
    """Sends the result to the learner, if there is one."""
    outcome = ("sent", msgspec.json.encode(result)) if result else ("dropped",)
    namespace.run(_FINISH, tuner, model, *outcome)


def fail_tuning(namespace: Namespace, tuner: str, model: str) -> None:
    namespace.run(_FINISH, tuner, model, "failed")
