"""Tries the rows about other people's libraries on the libraries themselves.

A claim that does not hold is printed, and fails the run. `--verbose` lists those left untried.
"""

import asyncio
import contextlib
import gc
import inspect
import logging
import operator
import pkgutil
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import trio

from scopeguard._compiler import library
from tests.evidence.leaks_libraries import samples, servers
from tests.evidence.leaks_libraries.samples import settled

PACKAGES = """
    requests httpx aiohttp urllib3 sqlalchemy psycopg psycopg2 asyncpg redis boto3 botocore paramiko
    django flask starlette fastapi pandas pyarrow h5py netCDF4 xarray rasterio PIL openpyxl aiofiles
    anyio trio yaml"""
SYNTAX = {"[]": operator.getitem, "[:]": operator.getitem, "__iter__": list}
LIBRARY = library.load()
FOUND = "names found"
tally = Counter()


def claim(holds, text, group="behaviours held"):
    tally[group if holds else "wrong"] += 1
    if not holds:
        print("wrong:", text)


def untried(text):
    tally["untried"] += 1
    if "--verbose" in sys.argv:
        print("untried:", text)


async def works(action):
    try:
        result = await settled(action())
        if inspect.isgenerator(result):
            list(result)
    except Exception:
        return False
    return True


def invoke(value, method, sample):
    arguments = next((v for k, v in reversed(sample.arguments.items()) if method in k.split()), ())
    if method in SYNTAX:
        return SYNTAX[method](value, *arguments)
    return getattr(value, method)(*arguments)


async def end(value, kind):
    for method in sorted(kind.ends)[:1]:
        await works(getattr(value, method))


async def try_kind(kind, sample):
    value = await settled(sample.make())
    members = kind.ends | kind.needs | kind.failing | kind.discharges | kind.settles | kind.revives
    for name in sorted(members - SYNTAX.keys()):
        exists = hasattr(type(value), name) or hasattr(value, name)
        is_old = (kind.name, name) == ("pandas.ExcelWriter", "save")
        claim(exists or is_old, f"{kind.name}.{name} exists", FOUND)
    await end(value, kind)
    if sample.afterwards:
        claim(await works(lambda: sample.afterwards(value)), f"{kind.name} is of use afterwards")
        await end(value, kind)
    for method in sorted(kind.ends):
        await try_ending(kind, sample, method)
    for method in sorted(kind.needs if kind.ends else ()):
        await try_needing(kind, sample, method)
    if kind.ends and kind.needs:
        await try_with(kind, sample)


async def try_ending(kind, sample, method):
    gc.collect()
    value = await settled(sample.make())
    held = samples.descriptors()
    result = getattr(value, method)()
    if method in kind.awaited_ends:
        claim(inspect.isawaitable(result), f"{kind.name}.{method} has to be awaited")
    else:
        claim(not inspect.iscoroutine(result), f"{kind.name}.{method} needs no await")
    await settled(result)
    if kind.must_end and sample.holds_a_descriptor:
        await (trio if kind.name.startswith("trio.") else asyncio).sleep(0.05)
        claim(samples.descriptors() < held, f"{kind.name}.{method} frees a descriptor")


async def try_needing(kind, sample, method):
    value = await settled(sample.make())
    if not await works(lambda: invoke(value, method, sample)):
        untried(f"{kind.name}.{method}, which fails on the sample anyway")
    else:
        ended = await settled(sample.make())
        await end(ended, kind)
        is_refused = not await works(lambda: invoke(ended, method, sample))
        claim(is_refused, f"{kind.name}.{method} fails once it has ended")
    with contextlib.suppress(TimeoutError):
        await (end(value, kind) if method != "acquire" else works(value.terminate))


async def try_with(kind, sample):
    value = await settled(sample.make())
    method = None
    for each in sorted(kind.needs):
        probe = await settled(sample.make())
        if each != "acquire" and await works(lambda: invoke(probe, each, sample)):  # noqa: B023
            method = each
        await end(probe, kind)
        if method:
            break
    leave = getattr(value, "__aexit__" if kind.awaited_ends else "__exit__", None)
    if method is None or (leave is None and kind.with_ends):
        untried(f"`with` on {kind.name}")
    elif leave is not None:
        await works(getattr(value, "__aenter__" if kind.awaited_ends else "__enter__"))
        await settled(leave(None, None, None))
        is_ended = not await works(lambda: invoke(value, method, sample))
        claim(is_ended == kind.with_ends, f"`with` on {kind.name} ends it: {kind.with_ends}")
    await end(value, kind)


async def try_wrapper(name, wrapper):
    rows = LIBRARY.rows(name)
    with open(wrapper.content, "rb") as stream:
        claim(await works(lambda: wrapper.use(wrapper.wrap(stream))), f"{name} takes a stream")
    with open(wrapper.content, "rb") as stream:
        result = wrapper.wrap(stream)
    is_lazy = not await works(lambda: wrapper.use(result))
    claim(is_lazy == any(row.wraps for row in rows), f"{name} reads its stream later")
    with open(wrapper.content, "rb") as stream:
        result = wrapper.wrap(stream)
        if not await works(lambda: result.__exit__(None, None, None)):
            await works(lambda: result.close()) or await works(lambda: result.aclose())
        claim(stream.closed == any(row.owns for row in rows), f"{name} owns it: {stream.closed}")


async def try_names(row, made):
    for name in sorted(row.names):
        kind, _, method = name.rpartition(".")
        try:
            pkgutil.resolve_name(name)
        except (ImportError, AttributeError):
            if kind not in made:
                untried(f"the name {name}") if is_kind(kind) else claim(False, f"{name} exists")
                continue
            value = await settled(made[kind].make())
            claim(hasattr(value, method), f"{name} exists", FOUND)
            await end(value, LIBRARY.kind(kind))
        else:
            claim(True, f"{name} exists", FOUND)


def is_kind(name):
    with contextlib.suppress(library.LibraryError):
        return bool(LIBRARY.kind(name))


async def try_package(package, made):
    kinds, rows = LIBRARY.everything_in(package)
    for row in rows:
        await try_names(row, made)
    for kind in kinds:
        await try_kind(kind, made[kind.name]) if kind.name in made else untried(kind.name)
    for name, wrapper in samples.WRAPPERS.items():
        if name.startswith(f"{package}."):
            await try_wrapper(name, wrapper)


def main():
    warnings.simplefilter("ignore")
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.chdir(scratch))
        starters = (servers.http, servers.postgres, servers.redis)
        ports = [stack.enter_context(start(Path(scratch))) for start in starters]
        samples.write_files()
        gc.freeze()  # so that each collection is quick
        made = samples.samples(*ports)
        for package in PACKAGES.split():
            if package == "trio":
                trio.run(try_package, package, made)
            else:
                asyncio.run(try_package(package, made))
    print(
        ", ".join(
            f"{tally[each]} {each}" for each in (FOUND, "behaviours held", "wrong", "untried")
        )
    )
    return bool(tally["wrong"])


if __name__ == "__main__":
    sys.exit(main())
