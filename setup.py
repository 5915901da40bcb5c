"""Builds the native parts. Each is optional, so the package installs without a C compiler."""

import os
import sysconfig
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

RUNTIME = Path("scopeguard/_runtime")
ARENA = RUNTIME / "regions" / "native"
C_FLAGS = [
    "-O3",
    "-pthread",
    "-ffp-contract=off",  # a fused multiply-add rounds differently from NumPy's two steps
    "-fvisibility=hidden",  # our functions have plain names, which no other library may replace
]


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


def written_in_c() -> list[Extension]:
    """Each feature's `native` folder."""
    return [
        Extension(
            ".".join((*folder.parent.parts, "_arena" if folder == ARENA else "_native")),
            sources=[path.as_posix() for path in sorted(folder.glob("*.c"))],
            depends=[path.as_posix() for path in sorted(folder.glob("*.h"))],
            include_dirs=[numpy.get_include()],
            extra_compile_args=[*C_FLAGS] if os.name == "posix" else [],
            extra_link_args=["-pthread", "-lm"] if os.name == "posix" else [],
        )
        for folder in sorted(RUNTIME.glob("*/native"))
    ]


# The native parts count on the GIL, so a free-threaded build runs without them.
is_free_threaded = sysconfig.get_config_var("Py_GIL_DISABLED")
extensions = [] if is_free_threaded else [*compiled_python(), *written_in_c()]
for extension in extensions:
    # Set here because cythonize resets it.
    extension.optional = not os.environ.get("SCOPEGUARD_REQUIRE_NATIVE")
    if os.name == "posix":
        extension.extra_compile_args.append("-g0")

setup(ext_modules=extensions, options={"build_ext": {"parallel": os.cpu_count()}})
