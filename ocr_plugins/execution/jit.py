"""JIT compilation with numba: cached where possible, and without the GIL."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys


class _CompilationListener(event.Listener):
    """Logs once why the first run is slow."""

    has_logged = False

    def on_start(self, compilation: Any) -> None:
        if not self.has_logged and compilation.data["dispatcher"].__module__.startswith(
            "ocr_plugins"
        ):
            self.has_logged = True
            logging.getLogger("ocr_plugins").warning(
                "compiling for this machine, once; it takes a few seconds"
            )

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompilationListener())  # type: ignore[no-untyped-call]


class _MachineCodeCache(FunctionCache):
    """Loads machine code without importing numba's compiler, which takes 0.4 s in each process."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        target_context.refresh = lambda: None  # the caller holds numba's global lock
        try:
            return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        finally:
            del target_context.refresh


def jit_compile[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` to machine code on its first call.

    Prefer `max(array)` to `array.max()` in it: NumPy's reductions make numba import SciPy's BLAS
    bindings in each process, which takes 0.2 s.
    """
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no cache location, as in a read-only installation without a home
        dispatcher._cache = _MachineCodeCache(function)  # type: ignore[no-untyped-call]
    return cast(Function, dispatcher)
