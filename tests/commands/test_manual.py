"""The manual's examples run as they are written, and it leaves out no command."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import click
import pytest

from bayesq.cli.main import bayesq as root
from bayesq.protocol.settings import Settings
from tests.harness import ROOT, Server, Service, clean_environment, eventually, free_port, run_cli


def blocks(page):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(r"^```(\w+)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


def commands(command=root, path=()):
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from commands(command.get_command(None, name), (*path, name))
    else:
        yield " ".join(path), command


def run(command, env, folder):
    done = subprocess.run(command, env=env, cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, (command, done.stderr)
    return done.stdout


def loosely(output):
    """Confidences and the width of columns may drift."""
    return re.sub(r"\d\.\d{3}\b", "#", " ".join(output.split()))


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
@pytest.mark.slow
def test_the_guide_works_word_for_word(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = clean_environment(PATH=path, BAYESQ_DATA_DIR=tmp_path / "data", BAYESQ_PORT=free_port())

    def has_a_worker():
        return "Workers: 1" in run_cli("status", env=env, check=False).stdout

    with ExitStack() as stack:
        printed = ""
        for language, code in blocks("guide.md"):
            env.update(re.findall(r"^export (\w+)=(\S+)$", code, re.MULTILINE))
            if language == "text":
                assert loosely(code) in loosely(printed)
            elif language == "python":
                printed = run([sys.executable, "-c", code], env, tmp_path)
            elif code == "bayesq up\n":
                up = stack.enter_context(subprocess.Popen(code.split(), env=env, cwd=tmp_path))
                stack.callback(up.terminate)
                eventually(has_a_worker, 120)
            else:
                printed = run(["sh", "-e", "-c", code], env, tmp_path)
    assert {"quality.png", "routed.xlsx"} <= {each.name for each in tmp_path.iterdir()}


def test_the_readme_starts_a_service_that_answers_its_example(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = clean_environment(PATH=path, BAYESQ_DATA_DIR=tmp_path, BAYESQ_PORT=free_port())
    (_, make), (_, service), (_, example) = blocks("../README.md")
    for target in re.findall(r"^make (\w+)", make, re.MULTILINE):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text()
    _activate, train, start = service.splitlines()
    run(["sh", "-c", train], env, ROOT)
    with subprocess.Popen(start.split(), env=env, cwd=ROOT) as up:
        try:
            eventually(lambda: "Workers: 1" in run_cli("status", env=env, check=False).stdout, 120)
            printed = run([sys.executable, "-c", example], env, tmp_path)
        finally:
            up.terminate()
    assert f"# {printed}" in example


def test_every_link_in_the_manual_leads_to_a_file_and_a_heading():
    for page in ROOT / "README.md", *(ROOT / "docs").glob("*.md"):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                assert anchor in anchors, (page.name, name, anchor)


def test_the_examples_of_the_client_and_of_rq_run(tmp_path):
    pages = blocks("python.md") + blocks("protocol.md")
    code = "\n".join(code for language, code in pages if language == "python")
    with Server(tmp_path) as server, Service(server.url, tmp_path, namespace="bayesq") as service:
        service.start_worker()
        code = code.replace("redis://localhost", server.url)
        code = code.replace("Redis()", f"Redis.from_url({server.url!r})")
        assert "localhost" not in code
        first, *_, last = run([sys.executable, "-c", code], service.env, tmp_path).splitlines()
    assert " ok delivery " in first
    assert "'label': 'delivery'" in last


def test_every_command_that_reports_takes_json():
    silent = [name for name, each in commands() if "as_json" not in [p.name for p in each.params]]
    assert silent == ["demo", "up", "worker", "serve"]


def test_the_manual_has_every_command_option_and_setting():
    manual = (ROOT / "docs" / "commands.md").read_text("utf-8")
    wanted = {f"BAYESQ_{name.upper()}" for name in Settings.__struct_fields__}
    for name, command in commands():
        options = [
            option for each in command.params for option in (*each.opts, *each.secondary_opts)
        ]
        wanted |= {f"bayesq {name}", *(option for option in options if option.startswith("--"))}
    assert sorted(each for each in wanted if not re.search(rf"{each}(?![\w-])", manual)) == []


def test_every_invariant_names_a_test_that_exists():
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs" / "architecture.md").read_text("utf-8"))
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    assert named
    assert [name for name in named if f"def {name}(" not in tests] == []
