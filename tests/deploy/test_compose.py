"""docker-compose.yml and the Dockerfile, as far as they can be tried with no Docker engine."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import redis
import yaml

from tests.deploy import prometheus
from tests.harness import ROOT, SAMPLES, clean_environment, eventually, free_port
from tests.reliability.checks import documented
from tests.web.support import fetch, program, running

SECRETS = {
    "REDIS_PASSWORD": "--p@ss:/#?%41 \"$x'\\",
    "BAYESQ_TOKEN": "t0ken/+=$",
    "GRAFANA_PASSWORD": "another",
}
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def compose_config(variables, env_file=os.devnull):
    command = [program("docker-compose"), "--env-file", env_file, "config", "--format", "json"]
    environment = {"PATH": os.environ["PATH"]} | variables
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    done = compose_config(SECRETS)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout.replace("$$", "$"))["services"]


@pytest.mark.parametrize("name", SECRETS)
def test_no_secret_has_a_default(name):
    done = compose_config(SECRETS | {name: ""})
    assert done.returncode
    assert name in done.stderr


def test_the_documented_set_up_leaves_redis_its_usual_port(tmp_path):
    lines = documented("deployment.md", "(umask 077")
    recipe = "\n".join(line for line in lines if not line.startswith("docker "))
    program("openssl")
    subprocess.run(["sh", "-ec", recipe], cwd=tmp_path, check=True)
    [port] = json.loads(compose_config({}, tmp_path / ".env").stdout)["services"]["redis"]["ports"]
    assert port["published"] != "6379"


def copies(service):
    """Each COPY from the clone into the service's image, as its options, source and target."""
    build = service["build"]
    text = Path(build["context"], build["dockerfile"]).read_text()
    stages = re.split(r"(?m)^FROM ", text)[1:]
    stage = next((each for each in stages if f" AS {build.get('target')}\n" in each), stages[-1])
    return [
        (options, Path(build["context"], source), target)
        for options, source, target in re.findall(r"(?m)^COPY ((?:--\S+ )*)(\S+) (\S+)", stage)
        if "--from" not in options
    ]


def test_no_container_depends_on_the_clones_permissions_or_labels(services):
    for service in services.values():
        assert all(each["type"] == "volume" for each in service.get("volumes", []))
        assert copies(service)
        for options, source, _ in copies(service):
            assert source.exists()
            assert re.match(rf"--chown={user(service)}[: ]", options)


@pytest.mark.parametrize("path", [*ROOT.glob("Dockerfile"), *ROOT.glob("deploy/Dockerfile")])
def test_no_image_needs_buildkit(path):
    assert set(re.findall(r"(?m)^(?:RUN|COPY) --(\w+)", path.read_text())) <= {"from", "chown"}


def user(service):
    return service.get("user") or re.findall(r"(?m)^USER (\S+)", DOCKERFILE)[-1]


def test_every_service_is_confined_checked_and_on_loopback(services):
    assert set(services) == {"redis", "worker", "serve", "prometheus", "grafana"}
    for service in services.values():
        assert user(service) not in ("0", "root")
        assert service["cap_drop"] == ["ALL"]
        assert service["healthcheck"]["test"][0] == "CMD"
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
    assert not {"ports", "container_name"} & set(services["worker"])  # or it could not scale


def test_the_files_name_each_others_hosts_ports_and_paths(services):
    def address(name):
        return f"{name}:{services[name]['ports'][0]['target']}"

    def copied(name, path):
        [(_, source, target)] = [c for c in copies(services[name]) if path.startswith(c[2])]
        return Path(f"{source}{path.removeprefix(target)}")

    def read(name, path):
        return yaml.safe_load(copied(name, path).read_text())

    [job] = read("prometheus", "/etc/prometheus/prometheus.yml")["scrape_configs"]
    assert job["static_configs"] == [{"targets": [address("serve")]}]
    assert (
        job["authorization"]["credentials_file"] == services["prometheus"]["secrets"][0]["target"]
    )
    [source] = read("grafana", "/etc/grafana/provisioning/datasources/prometheus.yml")[
        "datasources"
    ]
    assert source["url"] == f"http://{address('prometheus')}"
    assert services["grafana"]["environment"]["NO_PROXY"] == "prometheus"
    [provider] = read("grafana", "/etc/grafana/provisioning/dashboards/bayesq.yml")["providers"]
    home = services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert list(copied("grafana", provider["options"]["path"]).iterdir()) == [
        copied("grafana", home)
    ]


class Native:
    """Runs the services' commands here. Only addresses and paths are changed."""

    def __init__(self, services, folder, proxy):
        self._services, self._folder, self._proxy = services, folder, proxy
        self.redis, self.serve, self.prometheus = free_port(), free_port(), free_port()
        source, target = re.search(r"COPY \S+ (deploy/\S+) (\S+)", DOCKERFILE).groups()
        self._changes = {
            "0.0.0.0": "127.0.0.1",
            "//redis:": "//127.0.0.1:",
            "6379": self.redis,
            "8470": self.serve,
            "9090": self.prometheus,
            "/etc/": f"{folder}/",
            "=/prometheus": f"={folder}/series",
            "dir /data": f"dir {folder}\nbind 127.0.0.1",
            target: ROOT / source,
        }
        (folder / "redis.conf").write_text(self._local((ROOT / "deploy/redis.conf").read_text()))
        urls = [f"http://127.0.0.1:{self.serve}"]
        prometheus.configure(folder / "prometheus", urls, SECRETS["BAYESQ_TOKEN"])

    def start(self, name, *entrypoint):
        command = self._command([*entrypoint, *self._services[name]["command"]])
        return running(command, self._folder / f"{name}.log", env=self._environment(name))

    def run(self, name, command, input=b""):
        environment = self._environment(name)
        return subprocess.run(
            self._command(command), env=environment, input=input, capture_output=True
        )

    def is_healthy(self, name):
        return self.run(name, self._services[name]["healthcheck"]["test"][1:]).returncode == 0

    def _command(self, words):
        name, *arguments = words
        if name == "wget":  # the images have BusyBox's
            name, arguments = "busybox", words
        ours = name in ("bayesq", "python")
        path = Path(sys.executable).with_name(name) if ours else program(name)
        return [path, *map(self._local, arguments)]

    def _environment(self, name):
        variables = self._services[name].get("environment", {})
        local = {key: self._local(value) for key, value in variables.items()}
        # Docker hands its client's proxy to every container.
        return clean_environment(**local, http_proxy=self._proxy, no_proxy="", NO_PROXY="")

    def _local(self, text):
        pattern = "|".join(map(re.escape, self._changes))
        return re.sub(pattern, lambda found: str(self._changes[found[0]]), text)


@pytest.fixture
def dead_proxy():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unanswered.getsockname()[1]}"


@pytest.mark.slow
def test_the_stack_runs_natively_from_the_same_commands_and_files(services, tmp_path, dead_proxy):
    native = Native(services, tmp_path, dead_proxy)
    warming = shlex.split(re.search(r"RUN (python -c .*)", DOCKERFILE)[1])
    assert native.run("worker", warming).returncode == 0
    with ExitStack() as stack:
        stack.enter_context(native.start("prometheus", "prometheus"))
        server = stack.enter_context(native.start("redis"))
        eventually(lambda: native.is_healthy("redis"))
        assert not native.is_healthy("worker")
        worker, serve = (stack.enter_context(native.start(name)) for name in ("worker", "serve"))
        for name in "serve", "worker", "prometheus":
            eventually(lambda name=name: native.is_healthy(name), 60)

        done = native.run("serve", ["bayesq", "train", "-"], SAMPLES.read_bytes())
        assert done.returncode == 0, done.stderr
        assert b"billing" in native.run("serve", ["bayesq", "classify", "我要退款"]).stdout
        classified = 'bayesq_classified_total{label="billing"}'
        eventually(lambda: prometheus.query(f"http://127.0.0.1:{native.prometheus}", classified))
        headers = {"Host": "serve:8470", "Authorization": f"Bearer {SECRETS['BAYESQ_TOKEN']}"}
        assert fetch(f"http://127.0.0.1:{native.serve}", "/metrics", headers=headers).status == 200

        with redis.Redis("127.0.0.1", native.redis, password=SECRETS["REDIS_PASSWORD"]) as admin:
            assert admin.config_get(
                "appendonly", "appendfsync", "maxmemory", "maxmemory-policy"
            ) == {
                "appendonly": "yes",
                "appendfsync": "always",
                "maxmemory": str(1 << 30),
                "maxmemory-policy": "noeviction",
            }
        stranger = redis.from_url(f"redis://127.0.0.1:{native.redis}")
        with stranger, pytest.raises(redis.AuthenticationError):
            stranger.ping()

        server.kill()
        server.wait()
        assert not any(map(native.is_healthy, ["redis", "serve", "worker"]))
        stack.enter_context(native.start("redis"))
        eventually(lambda: native.is_healthy("worker") and native.is_healthy("serve"))
        assert b"billing" in native.run("serve", ["bayesq", "classify", "我要退款"]).stdout
    assert (worker.returncode, serve.returncode) == (0, 0)
