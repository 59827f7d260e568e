import secrets

import pytest

from bayesq.worker.background.warm_up import warm_up
from tests.harness import DATA, Server, Service, samples

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="no data sets: set BAYESQ_TEST_DATA")


def pytest_sessionstart(session):
    """Compiles the loops once, where each of the first workers would do it at the same time."""
    if not hasattr(session.config, "workerinput"):
        warm_up()


# For each file, so that no result depends on which files a process has run before.
@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="module")
def shared(server, tmp_path_factory):
    with Service(server.url, tmp_path_factory.mktemp("shared")) as service:
        service.start_worker()
        yield service


@pytest.fixture
def service(shared):
    """One worker that many tests share, each with models of its own. It must log nothing."""
    before = len(shared.log())
    yield shared
    assert shared.workers[0].poll() is None, shared.log()
    assert " ERROR " not in shared.log()[before:]


@pytest.fixture
def idle(server, tmp_path):
    """A namespace of the test's own, with no worker yet."""
    with Service(server.url, tmp_path) as service:
        yield service


@pytest.fixture
def model():
    return f"model-{secrets.token_hex(4)}"


@pytest.fixture
def client(service, model):
    """For a model that does not exist yet."""
    return service.client(model)


@pytest.fixture
def trained(client):
    """For a model that has learned the demo's samples."""
    client.feedback_many(samples(), mode="train")
    return client
