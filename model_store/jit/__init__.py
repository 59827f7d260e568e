"""Numba's decorators, with the options this package uses and with their types kept."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from bayesq.model_store.jit.linking import LoopCompiler, register_helper

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath, since counts must round the same way on every machine. No runtime, since its
# reference counting costs more than the loops themselves: callers allocate every array.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# These hold all compiled code, and whatever it takes helpers and constants from.
_SOURCE_FOLDERS = ("bayes", "jit", "text")

# Once glibc has freed a block this large, it keeps twice as much free memory for reuse. Otherwise
# it gives each batch's arrays back to the system, and the next batch pays for page faults.
np.empty(16 << 20, np.uint8)


def compiled(function: Function) -> Function:
    """A loop that Python calls. It frees the GIL, so a worker's heartbeat goes on meanwhile."""
    options: dict[str, Any] = {"nogil": True, "pipeline_class": LoopCompiler, **_OPTIONS}
    dispatcher: Any = numba.njit(cache=True, **options)(function)
    # Numba notices a change only to the function's own file. It also drops a cache of another
    # version, before it unpickles classes that may have moved, so our sources go in the version.
    dispatcher._cache._cache_file._version += f"+{_source_digest()}"
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """A helper that only compiled code calls."""
    register_helper(function, {"forceinline": True, **_OPTIONS})
    return function


def called(function: Function) -> Function:
    """A helper too large to copy into each of its callers, which would be slow to compile."""
    register_helper(function, _OPTIONS)
    return function


@cache
def _source_digest() -> str:
    package = Path(__file__).parent.parent
    paths = sorted(path for name in _SOURCE_FOLDERS for path in (package / name).rglob("*.py"))
    # An editable install keeps a dangling link to a file that has been removed.
    return sha256(b"\0".join(path.read_bytes() for path in paths if path.exists())).hexdigest()
