"""Loads Lua scripts, and gives them the names and constants that Python defines.

In Lua, `Key.inbox` and `Key.record(name)` are the properties and methods of `Keys`. Scripts are
sent whole, with EVAL: Redis compiles each once, and a flushed cache needs no handling.
"""

import re
from collections.abc import Callable, Sequence
from importlib.resources import files

from bayesq.protocol.keys import Keys

FORMAT = 2  # of everything stored under a namespace

Argument = str | bytes | int | float
Command = Sequence[Argument]


def lua(package: str | None, name: str, **constants: str | int) -> str:
    """The package's `lua/<name>.lua`, after a local variable for each constant."""
    source = (files(str(package)) / "lua" / f"{name}.lua").read_text("utf-8")
    return "".join(f"local {key} = {value!r}\n" for key, value in constants.items()) + source


def lua_function(function: Callable[..., str]) -> str:
    """The same function in Lua, for one that only joins its arguments with fixed text."""
    return f"local {function.__name__} = {_translated(function)}"


class Script:
    """Lua sources, joined after the prelude. Flags are those of Redis's `#!lua` line."""

    def __init__(self, *sources: str, flags: str = "") -> None:
        body = "\n".join([lua(__package__, "prelude", FORMAT=FORMAT), *sources])
        body = re.sub(r"(?m)^\s*(--.*\n\s*)*", "", body)  # Redis hashes every byte of every call
        keys = Keys(_variable("prefix"))
        used = sorted(set(re.findall(r"\bKey\.(\w+)", body)))
        table = ", ".join(f"{name} = {_translated(getattr(keys, name))}" for name in used)
        self.source = (
            f"#!lua{f' flags={flags}' if flags else ''}\n"
            f"local prefix = table.remove(ARGV, 1)\nlocal Key = {{{table}}}\n{body}"
        ).encode()

    def command(self, keys: Keys, *arguments: Argument) -> Command:
        """The script finds `arguments` in ARGV."""
        return "EVAL", self.source, 0, keys.prefix, *arguments


def _variable(name: str) -> str:
    """Stands for a Lua variable inside a Python string."""
    return f"\0{name}\0"


def _translated(value: str | Callable[..., str]) -> str:
    """A Lua expression for a string, or for a function that returns one."""
    if isinstance(value, str):
        parts = enumerate(value.split("\0"))
        return " .. ".join(part if at % 2 else repr(part) for at, part in parts if part)
    code = value.__code__
    names = [name for name in code.co_varnames[: code.co_argcount] if name != "self"]
    return f"function({', '.join(names)}) return {_translated(value(*map(_variable, names)))} end"
