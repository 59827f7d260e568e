"""Python that a test's worker runs first. It is how a worker misbehaves, with no back door."""

from contextlib import contextmanager
from textwrap import dedent

from tests.harness import eventually


def around(module, kind, method, before="pass", after="pass"):
    return dedent(f"""
        import os, random, signal, time
        from bayesq.{module} import {kind}
        def wrap(original):
            def wrapped(self, *args, **options):
                {before}
                result = original(self, *args, **options)
                {after}
                return result
            return wrapped
        {kind}.{method} = wrap({kind}.{method})
    """)


class Gate:
    """Stops a worker's thread in a call, until it is opened."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self._closed, self._reached = folder / "closed", folder / "reached"

    def prelude(self, module, kind, method, condition):
        """For the calls of a method that meet the condition."""
        is_closed = f"os.path.exists({str(self._closed)!r})"
        wait = f"open({str(self._reached)!r}, 'a').close(); time.sleep(0.01)"
        return around(module, kind, method, f"while {condition} and {is_closed}: {wait}")

    def close(self):
        self._closed.touch()

    def wait_until_reached(self):
        eventually(self._reached.exists)

    def open(self):
        self._closed.unlink()

    @contextmanager
    def closed(self):
        """For a call that the worker makes by itself, again and again."""
        self._reached.unlink(missing_ok=True)
        self.close()
        try:
            self.wait_until_reached()
            yield
        finally:
            self.open()


def on_text(marker, statement):
    """Runs a statement whenever a text that holds `marker` is analysed."""
    action = f"if any({marker!r} in text for text in args[0]): {statement}"
    return around("model_store.text.default", "DefaultAnalyzer", "parts", action)


def dies_on(marker):
    return on_text(marker, "os.kill(os.getpid(), signal.SIGKILL)")


def raises_on(marker):
    return on_text(marker, "raise ValueError(repr(args[0]))")


def freezes_once_on(marker):
    freeze = "wrap.done = True; signal.raise_signal(signal.SIGSTOP)"
    return on_text(marker, f"hasattr(wrap, 'done') or exec({freeze!r})")


def freezes_around_one_sync(trigger):
    """Once the file `trigger` exists, stops before and after its next look at a model's log."""
    freeze = "signal.raise_signal(signal.SIGSTOP)"
    before = f"if due := os.path.exists({str(trigger)!r}): os.remove({str(trigger)!r}); {freeze}"
    return around("model_store.storage.replica", "Replica", "catch_up", before, f"if due: {freeze}")


def delayed(seed, timeout):
    """Dawdles before commits. Now and then it falls silent, heartbeat too, past its timeout.

    It sits where every command passes, pipelined or not, and logs each silence.
    """
    return dedent(f"""
        import random, sys, threading, time
        from redis.connection import Connection
        chance, turnstile = random.Random({seed}), threading.Lock()
        send = Connection.send_packed_command
        def delayed_send(self, command, **options):
            data = b"".join(command)
            with turnstile:
                for commit in "write_model", "lost_entries":
                    if commit.encode() in data and chance.random() < 0.1:
                        print("silent before", commit, file=sys.stderr, flush=True)
                        time.sleep({2 * timeout})
                    elif commit.encode() in data:
                        time.sleep(0.005 * chance.random())
            return send(self, command, **options)
        Connection.send_packed_command = delayed_send
    """)


# Another fingerprint, and features that have nothing in common with the usual ones.
OTHER_ANALYZER = dedent("""
    from bayesq.model_store.text import recipe
    recipe._REVISIONS["default"] += 1000
""") + around(
    "model_store.text.default", "DefaultAnalyzer", "parts", "args = [[t[::-1] for t in args[0]]]"
)

_GUARDS = {
    "answer": ("local function lost_entries()", "local function lost_entries() do return {} end"),
    "learn": ("redis.call('HGET', Key.learner, 'token') ~= token", "false"),
}


def without_guards(*names):
    """Takes the ownership check out of the named commit scripts."""
    return dedent(f"""
        from bayesq.protocol import scripts
        guards, read = {{name: {_GUARDS!r}[name] for name in {names!r}}}, scripts.lua
        def unguarded(package, name, **constants):
            source = read(package, name, **constants)
            assert name not in guards or guards[name][0] in source, "the guard has moved"
            return source.replace(*guards[name]) if name in guards else source
        scripts.lua = unguarded
    """)
