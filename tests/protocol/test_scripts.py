"""Lua and Python name every key alike."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesq.protocol import connection
from bayesq.protocol.keys import Keys, id_field
from bayesq.protocol.scripts import Script, lua_function
from tests.commands.test_install import FOLDERS
from tests.harness import ROOT
from tests.model.helpers import quick

PYTHON_ONLY = ("of", "results_for")
NAMES = [name for name in vars(Keys) if not name.startswith("_") and name not in PYTHON_ONLY]
EVERY_KEY = Script(
    lua_function(id_field),
    "local function named(key) return type(key) == 'string' and key or key(ARGV[1], ARGV[2]) end",
    f"return {{id_field(ARGV[1], ARGV[2]), {', '.join(f'named(Key.{name})' for name in NAMES)}}}",
)


@quick
@given(prefix=st.sampled_from(["bayesq:", "bayesq:{7}:"]), first=st.text(), second=st.text())
def test_a_script_gets_the_names_that_python_does(shared, prefix, first, second):
    keys = Keys(prefix)
    values = [getattr(keys, name) for name in NAMES]
    expected = [
        id_field(first, second),
        *(v(*[first, second][: v.__code__.co_argcount - 1]) if callable(v) else v for v in values),
    ]
    [found] = connection.run(shared.namespace.pool, [EVERY_KEY.command(keys, first, second)])
    assert [each.decode() for each in found] == expected
    assert all(key.startswith((prefix, "rq:")) for key in expected[1:])


def test_a_script_that_names_an_unknown_key_fails_when_it_is_loaded():
    with pytest.raises(AttributeError, match="outbox"):
        Script("return Key.outbox")


def test_no_other_file_builds_a_key_from_the_prefix():
    builds = re.compile(r"prefix \.\.|prefix \+|prefix}|['\"]rq:")
    paths = [path for folder in {*FOLDERS} - {"files"} for path in (ROOT / folder).rglob("*")]
    sources = [path for path in paths if path.suffix in (".py", ".lua")]
    assert [path.name for path in sources if builds.search(path.read_text())] == ["keys.py"]
