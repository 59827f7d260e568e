"""What `make` does on a new machine. Stand-ins for package managers install real servers."""

import re
import shutil
import subprocess
import sysconfig
import tarfile
import tomllib
import venv

import pytest
from packaging.requirements import Requirement

from tests.harness import ROOT, clean_environment
from tests.web.support import program


class Machine:
    """An environment with bayesq, and a PATH with no server and no package manager."""

    def __init__(self, folder):
        self.folder, self.path = folder, folder / "path"
        venv.create(folder / "venv", symlinks=True)
        [site] = folder.glob("venv/lib/*/site-packages")
        ours = sysconfig.get_path("purelib")
        (site / "ours.pth").write_text(f"import site; site.addsitedir({ours!r})\n")
        self.path.mkdir()
        for name in "id", "ln", "mkdir", "sed":
            (self.path / name).symlink_to(shutil.which(name))
        self.add("sudo", '"$@"')

    def add(self, name, script):
        (self.path / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.path / name).chmod(0o755)

    def add_apt(self, **packages):
        """Each keyword is a package, with its version and the program that it installs."""
        policies, installs = "", ""
        for name, (version, binary) in packages.items():
            policies += f"{name}-server) echo '  Candidate: {version}';; "
            link = f"ln -sf {program(binary)} {self.path}/{name}-server"
            installs += f"*install*{name}-server) {link};; "
        self.add("apt-cache", f'case "$2" in {policies} esac')
        self.add("apt-get", f'case "$*" in {installs} esac')

    def ensure_server(self):
        command = ["/bin/sh", ROOT / "scripts" / "ensure-server.sh", "venv"]
        environment = clean_environment(PATH=self.path)
        return subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )

    def servers(self):
        return sorted(path.name for path in self.path.glob("*-server"))


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_a_server_that_is_too_old_is_not_installed(machine):
    machine.add_apt(redis=("5:6.0.16-1ubuntu1", "redis-server-6"))
    done = machine.ensure_server()
    assert (done.returncode, machine.servers()) == (1, [])
    assert "micromamba" in done.stderr


def test_the_package_that_is_new_enough_is_installed_and_only_once(machine):
    machine.add_apt(redis=("5:6.0.16-1", "redis-server-6"), valkey=("9.1.0-1", "valkey-server"))
    assert (machine.ensure_server().returncode, machine.servers()) == (0, ["valkey-server"])
    again = machine.ensure_server()
    assert (again.returncode, again.stderr) == (0, "")


def test_a_server_that_is_too_old_does_not_count_as_installed(machine):
    (machine.path / "redis-server").symlink_to(program("redis-server-6"))
    newer = program("redis-server-8")
    machine.add("micromamba", f"mkdir -p .tools/bin; ln -s {newer} .tools/bin/redis-server")
    assert machine.ensure_server().returncode == 0
    assert (machine.folder / "venv/bin/redis-server").samefile(newer)


def test_a_machine_with_no_wheel_of_numba_is_told_before_anything_is_built(tmp_path):
    pinned = pins(sys_platform="linux")
    for name in "numba", "llvmlite":
        tarfile.open(tmp_path / f"{name}-{pinned[name]}.tar.gz", "w:gz").close()
    venv.create(tmp_path / "venv", symlinks=True, with_pip=True)
    done = subprocess.run(
        [program("make"), f"VENV={tmp_path}/venv", f"{tmp_path}/venv/installed"],
        cwd=ROOT,
        env=clean_environment(PIP_NO_INDEX=1, PIP_FIND_LINKS=tmp_path),
        capture_output=True,
        text=True,
    )
    assert done.returncode
    assert re.search("No matching distribution|ResolutionImpossible", done.stderr)  # no build began
    assert "Alpine" in done.stderr


def applying(lines, machine):
    requirements = map(Requirement, lines)
    return [each for each in requirements if not each.marker or each.marker.evaluate(machine)]


def pins(**machine):
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    found = applying((line for line in lines if line[0] not in "#-"), machine)
    assert len({each.name for each in found}) == len(found)
    return {each.name: str(each.specifier).removeprefix("==") for each in found}


@pytest.mark.parametrize("system", ["linux", "darwin"])
@pytest.mark.parametrize("processor", ["x86_64", "arm64"])
def test_the_pins_are_within_the_bounds_on_every_machine(system, processor):
    machine = {"sys_platform": system, "platform_machine": processor}
    pinned, project = pins(**machine), tomllib.loads((ROOT / "pyproject.toml").read_text())
    bounds = applying(project["project"]["dependencies"], machine)
    assert [each for each in bounds if pinned[each.name] not in each.specifier] == []
    for name in "numba", "rq":  # their private parts are used
        major, minor, _ = pinned[name].split(".")
        untested = f"{major}.{int(minor) + 1}"
        assert any(untested not in each.specifier for each in bounds if each.name == name)
