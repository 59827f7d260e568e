"""The released version, installed beside this one, hands its data and its traffic over."""

import io
import json
import os
import subprocess
import sys
import tarfile

import pytest

from tests.harness import ROOT, SAMPLES, clean_environment, eventually, run_cli, samples
from tests.reliability import preludes
from tests.service.helpers import meanwhile
from tests.web.support import missing

pytestmark = pytest.mark.slow

RELEASED = "c135427"
TEXTS = [each["text"] for each in samples()]
LABELS = [each["label"] for each in samples()]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Gives the command and the environment that run Python with the released package."""
    site = tmp_path_factory.mktemp("released")
    command = [
        "git",
        "archive",
        "--prefix=bayesq/",
        RELEASED,
        "cli",
        "model_store",
        "producer",
        "worker",
    ]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    if archive.returncode:
        missing("the repository's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(site, filter="data")
    (site / "bayesq" / "__init__.py").touch()  # or this version's folders would be merged in
    return {"PYTHONPATH": str(site)}


def python(code, env):
    return subprocess.run([sys.executable, "-P", "-c", code], env=env, check=True, timeout=120)


def test_every_answer_is_right_while_a_released_model_is_recounted(new_service, released):
    service = new_service()
    own, service.env = service.env, service.env | released
    old = service.start_worker()
    service.env, client, seen = own, service.client(), []
    client.feedback_many(samples(), mode="train")
    before = service.store.metadata("default").state.generation.id

    def ask(_):
        seen.append([each.label for each in client.classify_many(TEXTS)])

    with meanwhile(ask):
        service.start_worker(preludes.OTHER_ANALYZER)
        assert old.wait(30) == os.EX_CONFIG
        eventually(lambda: service.store.metadata("default").state.generation.id != before)
    ask(None)
    assert [labels for labels in seen if labels != LABELS] == []
    assert "newer format" in service.log()


LEAVE_WORK = """
from bayesq.producer import Client
with Client(model="support") as client:
    client.submit("where is my package", id="waiting")
    client.submit("qwzx", id="forgotten")
    client.feedback("bug", text="the screen stays black", id="queued", wait=False)
    client.forget("forgotten", wait=False)
"""


def test_a_released_data_folder_and_export_open_whole(released, tmp_path, start_cli):
    new = clean_environment(BAYESQ_DATA_DIR=tmp_path / "data", BAYESQ_MODEL="support")
    old, export = new | released, tmp_path / "export.jsonl"
    (tmp_path / "texts.csv").write_text("id,text\nretained,the courier came twice\n")
    for command in (
        ["train", SAMPLES],
        ["feedback", "charged twice", "--id", "fixed", "--label", "bug", "--source", "clumsy"],
        ["feedback", "--id", "fixed", "--label", "billing", "--source", "careful"],
        ["model", "set", "--threshold", 0.6, "--reply", "bug", "Sorry", "--lock-labels"],
        ["classify", "--file", tmp_path / "texts.csv", "--id-column", "id"],
        ["model", "export", export],
    ):
        run_cli(*command, env=old)

    def whole(env, *model, derived=("digest", "loo_accuracy")):
        shown = json.loads(run_cli("model", "show", "--json", *model, env=env).stdout)
        names = "labels", "threshold", "replies", "labels_locked", *derived
        return [shown[name] for name in names], run_cli(
            "examples", "--json", *model, env=env
        ).stdout

    expected, stored = whole(old), whole(old, derived=())
    server = start_cli("serve", "--port", 0, env=new)  # a server with no worker
    eventually(lambda: "http://" in server.said())
    python(LEAVE_WORK, old)
    server.terminate()
    server.wait(30)

    assert whole(new) == expected
    run_cli("model", "import", export, "--model", "copy", env=new)
    assert whole(new, "--model", "copy", derived=()) == stored  # an import counts anew
    run_cli("model", "verify", "--model", "copy", env=new)
    for id in "retained", "waiting":
        run_cli("feedback", "--id", id, "--label", "delivery", env=new)
    assert run_cli("feedback", "--id", "forgotten", "-l", "bug", env=new, check=False).returncode
    lines = run_cli("examples", "--json", env=new).stdout.splitlines()
    assert {each["id"]: each["text"] for each in map(json.loads, lines[-3:])} == {
        "queued": "the screen stays black",
        "retained": "the courier came twice",
        "waiting": "where is my package",
    }
    run_cli("model", "verify", env=new)
