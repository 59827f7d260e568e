"""Loads Lua scripts.

They are sent whole, with EVAL. Redis compiles each once, and a flushed cache needs no handling.
"""

from importlib.resources import files

FORMAT = 1  # of everything stored under a namespace


def source(package: str, name: str) -> str:
    return (files(f"bayesq.{package}") / "lua" / f"{name}.lua").read_text("utf-8")


def script(*parts: str, flags: str = "") -> bytes:
    """Joins sources after the prelude. The first argument of every script is the key prefix."""
    shebang = f"#!lua flags={flags}" if flags else "#!lua"
    return "\n".join(
        [shebang, f"local FORMAT = {FORMAT}", source("producer", "prelude"), *parts]
    ).encode()
