"""Compilation of the hot loops with Numba, and the key of their disk cache."""

import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

from digenic_db.errors import import_optional

numba = import_optional("numba", extra="scan")

# No kernel allocates, so reference counting is disabled: threads would contend for the shared counts.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INLINE_OPTIONS = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}

type Kernel = Callable[..., Any]


def compile_kernel(function: Kernel) -> Kernel:
    """Compile a loop that Python calls. It runs without the GIL, and is cached on disk."""
    # Numba's cache misses changes to what a kernel uses from other files, so their checksum is in its name.
    function.__qualname__ += f"_{compute_source_checksum(function.__module__)}"
    compiled: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No cache directory is writable, so every run compiles.
        compiled.enable_caching()
    return cast(Kernel, compiled)


def compile_inline(function: Kernel) -> Kernel:
    """Compile a function that only kernels call, to be inlined into them."""
    return cast(Kernel, numba.njit(**_INLINE_OPTIONS)(function))


def compile_inline_sum(function: Kernel) -> Kernel:
    """As `compile_inline`, but floating-point sums may be reordered so that they vectorise."""
    return cast(Kernel, numba.njit(**_INLINE_OPTIONS, fastmath={"reassoc", "contract"})(function))


@cache
def compute_source_checksum(module_name: str) -> int:
    """A checksum of a module's source and numeric constants, and of each module whose functions it imports."""
    namespace = vars(sys.modules[module_name])
    package = module_name.partition(".")[0]
    constants = sorted((name, value) for name, value in namespace.items() if isinstance(value, int | float))
    imported_modules = {getattr(value, "__module__", "") for value in namespace.values() if callable(value)}
    dependencies = sorted(
        name for name in imported_modules - {module_name} if name.partition(".")[0] == package
    )
    inputs = [constants, *map(compute_source_checksum, dependencies)]
    return zlib.crc32(Path(namespace["__file__"]).read_bytes() + repr(inputs).encode())
