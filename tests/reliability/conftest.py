import subprocess
import sys
from contextlib import ExitStack
from itertools import count

import pytest

from tests.harness import Server, Service


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def new_server(stack, tmp_path):
    """Starts a server of the test's own, with the directives given."""
    numbers = count()
    return lambda **config: stack.enter_context(
        Server(tmp_path / f"redis-{next(numbers)}", **config)
    )


@pytest.fixture
def new_service(stack, server, tmp_path):
    """Opens a namespace with the settings given, by default on the shared server."""
    return lambda url=server.url, **settings: stack.enter_context(
        Service(url, tmp_path, **settings)
    )


@pytest.fixture
def start_cli(stack, tmp_path):
    """Starts a command in the background. Its `said()` is its stderr so far."""
    numbers = count()

    def stop(process):
        process.terminate()
        process.wait(30)

    def start(*arguments, env):
        log = tmp_path / f"command-{next(numbers)}.log"
        with log.open("wb") as stderr:
            process = subprocess.Popen(
                [sys.executable, "-m", "bayesq.cli", *map(str, arguments)],
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        process.said = log.read_text
        stack.enter_context(process)
        stack.callback(stop, process)
        return process

    return start
