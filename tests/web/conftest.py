import pytest

from bayesq.web import serving

TOKEN = "correct horse/+="


def serve(service, token=""):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BAYESQ_TOKEN", token)
        patch.setenv("BAYESQ_ALLOWED_HOSTS", "console.test" if token else "")
        with serving(service.namespace, "127.0.0.1", 0) as url:
            patch.undo()
            yield url


@pytest.fixture(scope="module")
def url(shared):
    yield from serve(shared)


@pytest.fixture(scope="module")
def guarded(shared):
    """The URL of a server that needs TOKEN."""
    yield from serve(shared, TOKEN)
