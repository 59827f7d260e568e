"""What users install is a wheel, not the checkout."""

import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import distribution

import pytest

from tests.harness import ROOT

FOLDERS = ("admin", "cli", "files", "model_store", "producer", "protocol", "web", "worker")


@pytest.fixture
def source(tmp_path):
    clutter = shutil.ignore_patterns("__pycache__", "build", "*.egg-info")
    for folder in *FOLDERS, "client":
        shutil.copytree(ROOT / folder, tmp_path / "source" / folder, ignore=clutter)
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, tmp_path / "source")
    return tmp_path / "source"


def build(project, into):
    code = f"from setuptools.build_meta import build_wheel; build_wheel({str(into)!r})"
    subprocess.run([sys.executable, "-c", code], cwd=project, check=True, capture_output=True)
    return zipfile.ZipFile(next(into.glob("*.whl")))


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize(
    ("folder", "packed"), [(".", FOLDERS), ("client", ("producer", "protocol"))]
)
def test_a_wheel_holds_its_source_files_under_one_namespace(source, tmp_path, folder, packed):
    files = [path for each in packed for path in (source / each).rglob("*") if path.is_file()]
    with build(source / folder, tmp_path) as wheel:
        found = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert found == {f"bayesq/{path.relative_to(source)}" for path in files}


def test_the_client_has_the_services_version_and_bounds():
    client, service = project(ROOT / "client"), project(ROOT)
    assert client["version"] == service["version"]
    assert set(client["dependencies"]) < set(service["dependencies"])


def test_the_client_classifies_and_teaches_with_only_its_own_dependencies(
    source, tmp_path, service, model
):
    site = tmp_path / "site"
    with build(source / "client", tmp_path) as wheel:
        wheel.extractall(site)
    for requirement in project(ROOT / "client")["dependencies"]:
        for name in re.match(r"(\w+)(?:\[(\w+)])?", requirement).groups():
            if name:
                (site / name).symlink_to(distribution(name).locate_file(name))
    code = f"""
from bayesq.producer import Client
with Client(model={model!r}) as client:
    client.feedback("billing", text="refund my payment")
    client.feedback("delivery", text="where is my parcel")
    print(client.classify("a refund").label, client.result(client.submit("my parcel")).label)
"""
    printed = subprocess.check_output(
        [sys.executable, "-S", "-c", code], cwd=site, env=service.env, text=True
    )
    assert printed == "billing delivery\n"
