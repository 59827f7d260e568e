import csv
import json

import pytest

from tests.harness import run_cli
from tests.service.conftest import taught

__all__ = ["taught"]


class Commands:
    """The command, about one model of the shared service."""

    def __init__(self, service, model):
        self.env = service.env | {"BAYESQ_MODEL": model}

    def __call__(self, *arguments, **options):
        return run_cli(*arguments, env=self.env, **options)

    def lines(self, *arguments, **options):
        printed = self(*arguments, "--json", **options).stdout
        return [json.loads(line) for line in printed.splitlines()]

    def json(self, *arguments, **options):
        [value] = self.lines(*arguments, **options)
        return value

    def failure(self, *arguments, **options):
        """The message of a run that must fail."""
        done = self(*arguments, check=False, **options)
        assert done.returncode in (1, 2), done.stderr
        assert "an unexpected" not in done.stderr
        return done.stderr.splitlines()[-1]


@pytest.fixture
def bayesq(service, model):
    return Commands(service, model)


@pytest.fixture
def table(tmp_path):
    """Saves dictionaries as a CSV file."""

    def save(rows, name="table.csv"):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return tmp_path / name

    return save
