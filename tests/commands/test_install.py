"""What users install is the wheel, not the checkout."""

import shutil
import subprocess
import sys
import zipfile

from tests.harness import ROOT

FOLDERS = ("admin", "cli", "files", "model_store", "producer", "protocol", "web", "worker")


def test_the_wheel_holds_every_source_file_under_one_namespace(tmp_path):
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)
    files = [path for folder in FOLDERS for path in (source / folder).rglob("*") if path.is_file()]
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {f"bayesq/{path.relative_to(source)}" for path in files}
