"""Runs the files in docs/recipes as they stand."""

import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest
from rq import Queue

from tests.harness import ROOT, eventually, free_port, samples
from tests.web.support import STRANGE, answers, missing, program, request, running

RECIPES = ROOT / "docs" / "recipes"


@pytest.fixture
def service(idle):
    """Of each test's own, since the recipes fix the names of their model and groups."""
    idle.start_worker()
    return idle


@pytest.fixture
def support(service):
    client = service.client("support")
    client.feedback_many(samples(), mode="train")
    return client


def test_the_page_links_to_every_recipe():
    linked = re.findall(r"\]\((recipes/.+?)\)", (ROOT / "docs" / "recipes.md").read_text())
    files = [*RECIPES.glob("*.py"), *RECIPES.glob("node/*.mjs")]
    assert {ROOT / "docs" / each for each in linked} == set(files)


def test_the_fastapi_service_routes_and_corrects(service, support, tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}"

    def put(path, **body):
        return request(url, "PUT", path, json.dumps(body), {"Content-Type": "application/json"})

    command = [sys.executable, "-m", "uvicorn", "fastapi_service:app", "--port", str(port)]
    with running(command, tmp_path / "log", env=service.env, cwd=RECIPES):
        eventually(lambda: answers(url, "/openapi.json"), 60)
        assert put("/tickets/1", text="我要退款").json == {"team": "billing"}
        assert put("/tickets/2", text=STRANGE).json == {"team": "triage"}
        assert put("/tickets/2/team", team="bug").status == 204
        assert put("/tickets/3", text=STRANGE).json == {"team": "bug"}
        assert put("/tickets/4", text=" ").status == 422
        assert put("/tickets/absent/team", team="bug").status == 422
    assert "Traceback" not in (tmp_path / "log").read_text()


def test_the_results_consumer_misses_nothing_across_a_kill(service, support, tmp_path):
    def routes():
        path = tmp_path / "routes.db"
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path)) as database:
            return dict(database.execute("SELECT id, team FROM routes"))
        return {}

    command = [sys.executable, RECIPES / "results_consumer.py", "first"]
    expected = {f"c-{at}": "billing" for at in range(100)}
    support.submit_many(["refund my payment"] * len(expected), expected)
    with running(command, tmp_path / "log", env=service.env, cwd=tmp_path) as consumer:
        eventually(routes, 60)
        consumer.kill()
    support.submit(STRANGE, "c-late")
    with running(command, tmp_path / "log", env=service.env, cwd=tmp_path):
        eventually(lambda: routes() == expected | {"c-late": "triage"}, 60)


def test_an_rq_applications_own_worker_routes_and_corrects(service, support, tmp_path):
    queue = Queue(f"{service.name}-tickets", connection=service.redis)
    jobs = [
        queue.enqueue("rq_application.route", "r-1", "我的快递到哪里了"),
        queue.enqueue("rq_application.route", "r-2", STRANGE),
        queue.enqueue("rq_application.correct", "r-2", "bug"),
        queue.enqueue("rq_application.route", "r-3", STRANGE),
        queue.enqueue("rq_application.correct", "absent", "bug"),
    ]
    command = [sys.executable, "-m", "rq.cli", "worker", "--url", service.url, queue.name]
    with running(command, tmp_path / "log", env=service.env, cwd=RECIPES) as worker:
        eventually(lambda: all(job.is_finished or job.is_failed for job in jobs), 60)
        worker.kill()  # RQ's own worker can take a minute to stop
    assert [job.return_value() for job in jobs[:4]] == ["delivery", "triage", None, "bug"]
    assert [job.is_finished for job in jobs] == [True, True, True, True, False]


def test_the_node_service_submits_reads_its_own_results_and_corrects(service, support, tmp_path):
    command = [program("node"), RECIPES / "node" / "service.mjs"]
    if not (RECIPES / "node" / "node_modules").is_dir():
        missing("`npm install` in docs/recipes/node")
    log, stream = tmp_path / "log", f"{service.prefix}results:helpdesk"

    def printed():
        return [json.loads(line) for line in log.read_text().split("\n")[:-1]]

    def send(**line):
        before = len(printed())
        node.stdin.write(json.dumps(line).encode() + b"\n")
        node.stdin.flush()
        return eventually(lambda: printed()[before:])[0]

    # An earlier run read this answer, and died before it could acknowledge it.
    support.result(support.submit("我要退款", "n-0", reply_to="helpdesk"))
    service.redis.xgroup_create(stream, "helpdesk", "0")
    service.redis.xreadgroup("helpdesk", "main", {stream: ">"})
    with running(command, log, env=service.env, stdin=subprocess.PIPE) as node:
        assert eventually(printed, 60) == [
            {"kind": "result", "id": "n-0", "status": "ok", "label": "billing"}
        ]
        support.result(support.submit("someone else's text"))
        assert send(id="n-1", text=STRANGE)["status"] == "unsure"
        assert send(id="n-1", label="海洋")["outcome"] == "added"
        assert send(id=2, text=STRANGE)["label"] == "海洋"
        assert send(id="absent", label="bug")["status"] == "error"
        eventually(lambda: service.redis.xpending(stream, "helpdesk")["pending"] == 0)
    assert len(printed()) == 5
