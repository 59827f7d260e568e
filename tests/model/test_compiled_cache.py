"""Numba's cache across an upgrade."""

import shutil
import subprocess
import sys

import pytest

from tests.harness import ROOT, clean_environment

FILES = {
    "text/factor.py": "FACTOR = 2",
    "text/helper.py": """
from bayesq.model_store.jit import inlined
from bayesq.model_store.text.factor import FACTOR
@inlined
def scale(x): return FACTOR * x
""",
    "bayes/loop.py": """
from bayesq.model_store.jit import compiled
from bayesq.model_store.text.helper import scale
@compiled
def loop(x): return scale(x)
""",
}
RUN = "from bayesq.model_store.bayes.loop import loop; print(loop(10), len(loop.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "bayesq" / "model_store"
    shutil.copytree(ROOT / "model_store", folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


def test_a_loop_is_compiled_again_when_anything_in_it_has_changed(package, tmp_path):
    def result_and_hits():
        printed = subprocess.check_output(
            [sys.executable, "-B", "-c", RUN], cwd=tmp_path, env=clean_environment()
        )
        return tuple(map(int, printed.split()))

    assert [result_and_hits(), result_and_hits()] == [(20, 0), (20, 1)]
    (package / "text/helper.py").write_text(FILES["text/helper.py"].replace("* x", "+ x"))
    assert result_and_hits() == (12, 0)
    (package / "text/factor.py").write_text("FACTOR = 3")
    assert result_and_hits() == (13, 0)
