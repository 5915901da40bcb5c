"""Resources that log what happens to them, and a way to run a function that owns some."""

import types

import scopeguard
from tests.modes import dedent, load


class Failure(Exception):
    pass


def make_kit():
    log = []

    class Res:
        """Ends by close()."""

        def __init__(self, name, fails=False):
            self.name, self.fails = name, fails

        def close(self):
            log.append(self.name)
            if self.fails:
                raise Failure(self.name)

    class Manager:
        def __init__(self, name, swallows=False, fails=False):
            self.name, self.swallows, self.fails = name, swallows, fails

        def __enter__(self):
            return self

        def __exit__(self, kind, error, traceback):
            log.append(f"{self.name} saw {error}")
            if self.fails:
                raise Failure(self.name)
            return self.swallows

    def fail(name):
        raise Failure(name)

    return {"log": log, "Res": Res, "Manager": Manager, "Failure": Failure, "fail": fail}


def build(text, mode, **options):
    header = "from scopeguard import affine, drop, move, own, scoped\n"
    return load(header + dedent(text), mode, namespace=make_kit(), **options)


def run(text, mode, *arguments):
    """Call `main`. The outcome has its result or the names in its error, and the log."""
    module = build(text, mode)
    assert any(each.kind == "owner" and each.lowered for each in module.__translation__.decisions)
    result = errors = None
    try:
        result = module.main(*arguments)
    except Failure as error:
        errors = [str(each) for each in (error, *scopeguard.suppressed(error))]
    return types.SimpleNamespace(result=result, errors=errors, log=module.log)
