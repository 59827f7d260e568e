"""What the tests of the console, the deployment and the recipes share."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import pytest

from tests.harness import eventually

# No sample shares a word, a character or a run of four letters with these.
STRANGE, STRANGE_CHINESE = "qzxv jkwq", "鹦鹉螺"


class Reply(NamedTuple):
    status: int
    headers: object
    text: str

    @property
    def json(self):
        return json.loads(self.text)


def fetch(url, path, body=None, headers=None, **query):
    """A GET, or a POST of the body, which is sent as JSON unless it is bytes."""
    if body is not None:
        headers = {"Content-Type": "application/json"} | (headers or {})
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
    target = f"{path}?{urlencode(query)}" if query else path
    return request(url, "GET" if body is None else "POST", target, body, headers)


def request(url, method, target, body=None, headers=None):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request(method, target, body, headers or {})
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read().decode())


def answers(url, path):
    with suppress(OSError):
        return fetch(url, path).status == 200
    return False


def program(*names):
    """The first that is on PATH. CI sets BAYESQ_TEST_REQUIRE, so that nothing is skipped there."""
    return next(filter(None, map(shutil.which, names)), None) or missing(f"{names[0]} on PATH")


def missing(what):
    (pytest.fail if os.environ.get("BAYESQ_TEST_REQUIRE") else pytest.skip)(f"needs {what}")


@contextmanager
def running(command, log, **options):
    with (
        log.open("wb") as file,
        subprocess.Popen(command, **{"stdout": file, "stderr": file} | options) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


@contextmanager
def serve_process(service, log, **variables):
    """Gives the URL of a real `bayesq serve`."""
    command = [sys.executable, "-m", "bayesq.cli", "serve", "--port", "0"]
    with running(command, log, env=service.env | variables) as process:

        def address():
            assert process.poll() is None, log.read_text()
            return re.search(r"(http://\S+)\n", log.read_text())

        yield eventually(address, 60)[1]
    assert process.returncode == 0, log.read_text()
