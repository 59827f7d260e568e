"""`?socket_timeout=` decides how soon a frozen server is noticed."""

import pytest

from bayesq.protocol.connection import open_pool
from bayesq.protocol.settings import Settings
from tests.harness import SAMPLES

TELL_THE_TIMEOUT = """
import sys
from bayesq.worker.rq.worker import Worker
subscribe = Worker.subscribe
def tell(self):
    print(self.connection.connection_pool.make_connection().socket_timeout, file=sys.stderr)
    subscribe(self)
Worker.subscribe = tell
"""


def test_a_worker_keeps_a_short_timeout_and_works_with_it(server, new_service):
    service = new_service(f"{server.url}?socket_timeout=2")
    service.start_worker(TELL_THE_TIMEOUT)
    service.cli("train", SAMPLES)
    assert service.client().classify("my invoice is wrong").label == "billing"
    assert service.log() == "2.0\n"


@pytest.mark.parametrize("seconds", [0.3, 1])
def test_a_timeout_that_would_cut_a_blocking_read_is_raised_aloud(server, stack, caplog, seconds):
    pool = open_pool(Settings(redis_url=f"{server.url}?socket_timeout={seconds}"))
    stack.callback(pool.disconnect)
    connection = pool.get_connection()
    connection.send_command("XREAD", "BLOCK", 1000, "STREAMS", "nothing", "$")
    assert connection.read_response() is None
    assert f"socket_timeout={seconds} " in caplog.text
