"""A Sentinel on loopback that watches one primary under the name `main`."""

import os
import subprocess

import redis

from bayesq.cli.local_server import find_binary
from tests.harness import SERVER_ENVIRONMENT, Server, eventually


class Sentinel(Server):
    def __init__(self, folder, primary_port, password):
        super().__init__(folder)
        (self.folder / "sentinel.conf").write_text(
            f"port {self.port}\n"
            "bind 127.0.0.1\n"
            f"sentinel monitor main 127.0.0.1 {primary_port} 1\n"
            f"sentinel auth-pass main {password}\n"
            "sentinel down-after-milliseconds main 2000\n"
            "sentinel failover-timeout main 5000\n"
        )

    def start(self):
        binary = os.environ.get("BAYESQ_TEST_SERVER") or find_binary()
        command = [binary, "sentinel.conf", "--sentinel"]
        with (self.folder / "redis.log").open("ab") as log:
            self.process = subprocess.Popen(
                command, cwd=self.folder, stdout=log, stderr=log, env=SERVER_ENVIRONMENT
            )
        eventually(self._is_up)

    def wait_for_replica(self):
        def is_in_step():
            replicas = sentinel.sentinel_slaves("main")
            return any(each.get("master-link-status") == "ok" for each in replicas)

        with redis.Redis.from_url(self.url, protocol=2) as sentinel:
            eventually(is_in_step, 60)
