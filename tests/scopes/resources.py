"""Resources of every kind for generated programs. Each logs what happens to it."""

import asyncio

from scopeguard import affine

log = []

RAISES = {
    "error": ValueError,
    "assertion": AssertionError,
    "interrupt": KeyboardInterrupt,
    "cancel": asyncio.CancelledError,
    "exit 3": lambda: SystemExit(3),
    "exit 0": SystemExit,
    "generator exit": GeneratorExit,
}


def named(error, name):
    error.name = name
    return error


def name_of(error):
    return getattr(error, "name", "unpack" if "unpack" in str(error) else repr(error))


def fail(kind, name):
    raise named(RAISES[kind](), name)


class Plain:
    def __init__(self, name, acquires, ends):
        self.name, self.ends = name, ends
        log.append(f"acquire {name}")
        if not acquires:
            fail("error", f"acquire {name}")

    def end(self, error=None):
        """Do as `ends` says. True to swallow `error`, which only a manager is given."""
        name = f"end {self.name}"
        log.append(f"{name} seeing {name_of(error)}" if error else name)
        if self.ends in RAISES:
            fail(self.ends, name)
        if error and self.ends == "from":
            raise named(ValueError(), name) from error
        if error and self.ends == "from None":
            raise named(ValueError(), name) from None
        if error and self.ends == "group":
            raise named(BaseExceptionGroup(name, [error]), name)
        return self.ends == "swallow"

    async def end_later(self, error=None):
        await asyncio.sleep(0)
        return self.end(error)


class Closer(Plain):
    close = Plain.end


class AsyncCloser(Plain):
    aclose = Plain.end_later


class Manager(Plain):
    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        return self.end(error)


class AsyncManager(Plain):
    async def __aenter__(self):
        return self

    async def __aexit__(self, kind, error, traceback):
        return await self.end_later(error)


def steps(*plan):
    resource = Plain(*plan)
    try:
        yield resource
    except BaseException as error:
        if not resource.end(error):
            raise
    else:
        resource.end()


generator = affine(steps)
nothing = None


def manager(*plan):
    return Manager(*plan)


def closer(*plan):
    return Closer(*plan)
