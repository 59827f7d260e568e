import pytest

from bayesq.producer import Client
from tests.service.helpers import FEW, Awaited


@pytest.fixture
def taught(client):
    """For a small model of billing, delivery and bug."""
    client.feedback_many(FEW, mode="train")
    return client


@pytest.fixture(params=[Client, Awaited], ids=["blocking", "asyncio"])
def connect(request):
    """Opens a client of either kind."""
    clients = []

    def connect(service, model="default", **options):
        clients.append(request.param(model=model, settings=service.settings, **options))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()


@pytest.fixture
def either(connect, service, taught):
    return connect(service, taught.model)
