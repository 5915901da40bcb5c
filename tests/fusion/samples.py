"""Loads a function as a region, on arrays that are large enough to be fused as users run it."""

import textwrap
import traceback
import warnings

from scopeguard import region_stats
from scopeguard._runtime.fusion import controls
from tests.fusion.differential import describe
from tests.modes import dedent, load

PRELUDE = dedent("""
    import contextlib, dataclasses, inspect, math, types, warnings, weakref
    import numpy as np
    from numpy import sin
    from scopeguard import region

    N = 140_001
    A, B, C = np.random.default_rng(0).uniform(1, 9, (3, N))
    HOLED = np.where(np.arange(N) == 60_000, 0, B)
""")


def load_case(body, mode, *, above="", **settings):
    """A module whose region `case` has that body."""
    text = f"{PRELUDE}{dedent(above)}\n@region\ndef case():\n"
    controls.set_fusion_mode(controls.ON)  # forgets which sites have been declining
    return load(text + textwrap.indent(dedent(body), "    "), mode, **settings)


def fused_runs(function, *arguments):
    before = region_stats().fused
    function(*arguments)
    return region_stats().fused - before


def behaviour(module, *, with_lines):
    """What `case` gives or raises, and its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            outcome = describe(module.case(), [module.A, module.B, module.C])
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == module.__file__]
            outcome = type(error), str(error), with_lines and lines
    return outcome, [(w.category, str(w.message), with_lines and w.lineno) for w in caught]
