"""Whether fusion and its JIT run, and on how many threads."""

import os
from contextvars import ContextVar

try:
    from scopeguard._runtime.fusion import _native as gate
except ImportError:
    from scopeguard._runtime.fusion import inert as gate  # type: ignore[no-redef]

__all__ = ["EAGER", "OFF", "ON", "gate", "modes", "set_fusion_mode", "thread_count"]

OFF, ON, EAGER = "0", "1", "eager"


def _ignore(variable: str, advice: str) -> None:
    import warnings

    message = f"{variable}={os.environ[variable]!r} is ignored: use {advice}"
    warnings.warn(message, RuntimeWarning, stacklevel=1)


def _mode_from(variable: str) -> str:
    mode = os.environ.get(variable) or ON
    if mode in (OFF, ON, EAGER):
        return mode
    _ignore(variable, "0 (off), 1 (on) or eager")
    return ON


def _default_threads() -> int:
    text = os.environ.get("SCOPEGUARD_THREADS") or "1"
    if text.isdecimal() and int(text) > 0:
        return int(text)
    _ignore("SCOPEGUARD_THREADS", "a whole number from 1 up")
    return 1


class _Modes:
    fusion = ON
    jit = _mode_from("SCOPEGUARD_JIT")


modes = _Modes()
thread_count = ContextVar("scopeguard.threads", default=_default_threads())  # noqa: B039


def set_fusion_mode(mode: str) -> str:
    """Returns the mode that it replaces."""
    replaced, modes.fusion = modes.fusion, mode
    gate.set_mode(mode != OFF, mode == EAGER)
    return replaced


set_fusion_mode(
    OFF if os.environ.get("SCOPEGUARD_REGIONS") == OFF else _mode_from("SCOPEGUARD_FUSE")
)
