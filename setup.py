"""Builds the native parts. Each is optional, so the package installs without a C compiler."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

RUNTIME = Path("scopeguard/_runtime")
ARENA = RUNTIME / "regions" / "native"


def compiled_python() -> list[Extension]:
    """Every runtime module that has a .pxd beside it."""
    return cythonize(
        [
            Extension(".".join(pxd.with_suffix("").parts), [pxd.with_suffix(".py").as_posix()])
            for pxd in sorted(RUNTIME.rglob("*.pxd"))
            if pxd.with_suffix(".py").exists()  # the others only declare C for those to use
        ],
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "annotation_typing": False,  # annotations are for mypy; the .pxd has the C types
            "auto_pickle": False,  # Cython's own pickling empties a list subclass
        },
    )


def arena() -> Extension:
    return Extension(
        "scopeguard._runtime.regions._arena",
        sources=[path.as_posix() for path in sorted(ARENA.glob("*.c"))],
        depends=[path.as_posix() for path in sorted(ARENA.glob("*.h"))],
        # Its functions have plain names, which another library must not be able to replace.
        extra_compile_args=["-fvisibility=hidden"] if os.name == "posix" else [],
    )


extensions = [*compiled_python(), arena()]
for extension in extensions:
    # Set here because cythonize resets it.
    extension.optional = not os.environ.get("SCOPEGUARD_REQUIRE_NATIVE")
    if os.name == "posix":
        extension.extra_compile_args.append("-g0")

setup(ext_modules=extensions, options={"build_ext": {"parallel": os.cpu_count()}})
