"""What every command owes its user: clear failures, a safe terminal, and no set-up."""

import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.harness import SAMPLES, clean_environment, run_cli


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "missing.csv"], "missing.csv: No such file"),
        (["train", "-"], "standard input"),
        (["train", sys.executable], "it is not text"),
        (["classify", "refund", "--model", "nobody"], "no model named 'nobody'"),
        (["classify", "refund", "--model", "a\nb"], "a model's name"),
        (["classify", "refund", "--redis-url", "localhost"], "the Redis URL must look like"),
        (["classify", "--file", ""], "take a path"),
        (["classify", " "], "no text could be classified"),
        (["evaluate", "--label-column", "team"], "give the PATH"),
        (["evaluate", "--plot", "missing/plot.png"], "no folder missing"),
        (["feedback", "--id", "nobody", "--label", "a"], "send the text too"),
        (["examples", "--id", "\udcff"], "not valid UTF-8"),
        (["revert"], "--since, --until or --source"),
        (["revert", "--since", "last week"], "2027-03-01"),
        (["model", "import", "missing.jsonl"], "does not exist"),
        (["model", "import", SAMPLES, "--yes"], "line 1 is not what `bayesq model export` writes"),
        (["model", "export", "missing/model.jsonl"], "a folder that exists"),
    ],
)
def test_a_failure_is_a_short_message_that_names_the_cause(bayesq, taught, arguments, cause):
    assert cause in bayesq.failure(*arguments)


def test_closed_standard_input_reads_as_empty(bayesq, taught):
    script = ["sh", "-c", 'exec "$0" -m bayesq.cli classify <&-', sys.executable]
    done = subprocess.run(script, env=bayesq.env, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def on_a_terminal(bayesq, *arguments):
    """Click strips some escapes from a pipe, but none from a terminal."""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "bayesq.cli", *map(str, arguments)]
    with subprocess.Popen(command, env=bayesq.env, stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        printed = b""
        with os.fdopen(ours, "rb", 0) as screen, suppress(OSError):  # how Linux ends the output
            while chunk := screen.read(4096):
                printed += chunk
    return printed.decode()


def test_labels_and_texts_cannot_steer_a_terminal(bayesq, taught, table):
    nasty = "x\x1b]0;owned\x07\x9b2J\u202ey"
    example = {"text": f"zebra {nasty}", "label": nasty}
    taught.feedback(**example, id=nasty, source=nasty)
    taught.feedback(nasty, text="refund my payment")
    taught.operate("set", replies={nasty: nasty})
    for arguments in (
        ["classify", "zebra", "--top", 2],
        ["classify", "zebra", "--json"],
        ["explain", example["text"]],
        ["examples"],
        ["evaluate"],
        ["model", "show"],
        ["model", "show", nasty],
        ["train", table([example]), "--dry-run"],
    ):
        printed = on_a_terminal(bayesq, *arguments)
        assert "owned" in printed, arguments
        assert not re.search("\x1b]|[\x07\x9b\u202e]", printed), arguments
    assert bayesq.json("classify", "zebra")["label"] == nasty


def test_long_work_shows_a_progress_bar_on_a_terminal_only(bayesq):
    bayesq.env["TERM"] = "xterm"
    assert "Learning" in on_a_terminal(bayesq, "train", SAMPLES)
    assert "Learning" not in bayesq("train", SAMPLES).stderr


def test_train_then_classify_needs_no_url_and_leaves_nothing_running(tmp_path):
    env = clean_environment(BAYESQ_DATA_DIR=tmp_path)
    assert json.loads(run_cli("train", SAMPLES, "--json", env=env).stdout)["learned"] == 88
    assert run_cli("classify", "上传视频总是闪退", env=env).stdout.startswith("bug\t")
    assert "bayesq up" in run_cli("status", env=env, check=False).stderr


def test_the_demo_routes_corrects_and_counts_in_a_server_of_its_own(idle, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    env = idle.env | {"BAYESQ_DATA_DIR": str(scratch / "data"), "TMPDIR": str(scratch)}
    printed = run_cli("demo", env=env).stdout
    assert re.search(r"上传视频的时候总是闪退 +bug .* ok", printed)
    assert re.search(r"zebra xylophone .* unsure", printed)
    assert re.findall(r"crash on the motorway +(\w+) +\d", printed) == ["bug", "delivery"]
    assert re.search(r'bayesq_feedback_total\{outcome="added"\} +88 +89', printed)
    assert list(scratch.iterdir()) == []
    assert idle.redis.keys(idle.prefix + "*") == []
