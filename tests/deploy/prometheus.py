"""A real Prometheus, on the configuration in deploy/."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

from tests.harness import ROOT, eventually, free_port
from tests.web.support import answers, fetch, program, running

FOLDER = ROOT / "deploy" / "prometheus"


def configure(folder, urls, token):
    """Changes only the targets, the token's place and the pace."""
    shutil.copytree(FOLDER, folder)
    (folder / "token").write_text(token)
    text = (folder / "prometheus.yml").read_text()
    for old, new in {
        '["serve:8470"]': str([urlsplit(url).netloc for url in urls]),
        "/run/secrets/token": str(folder / "token"),
        "15s": "1s",
    }.items():
        assert old in text
        text = text.replace(old, new)
    (folder / "prometheus.yml").write_text(text)


@contextmanager
def scraping(folder, urls, token):
    """Gives Prometheus's URL."""
    configure(folder, urls, token)
    address = f"127.0.0.1:{free_port()}"
    command = [program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with running([*command, f"--web.listen-address={address}"], folder / "log", cwd=folder):
        eventually(lambda: answers(f"http://{address}", "/-/ready"), 60)
        yield f"http://{address}"


def query(url, expression):
    """Labels and a value for each series that has a number."""
    reply = fetch(url, "/api/v1/query", query=expression).json
    assert reply["status"] == "success", reply
    found = [(series["metric"], series["value"][1]) for series in reply["data"]["result"]]
    return [(labels, float(value)) for labels, value in found if value != "NaN"]
