"""Random programs of own, move and drop, against an interpreter that shares no code with ours.

Resources end by close(), so nothing is swallowed and all failures make one flat list.
"""

import itertools
import os
import types
from random import Random

import pytest

import scopeguard
from scopeguard._compiler.checks.owners import owner_diagnostics
from scopeguard._compiler.semantic.module import Module
from tests.owners.resources import Failure, build

PROGRAMS = int(os.environ.get("OWNER_PROGRAMS", 120))
NAMES = "abcd"
WEIGHTS = {"own": 12, "drop": 2, "move": 1, "store": 1, "close": 1}
WEIGHTS |= {"if": 2, "loop": 3, "catch": 3, "scope": 2}


def random_block(random, live, depth=0):
    """Mostly valid steps, since `live` is a rough guess at the names that own something."""
    block = []
    for kind in random.choices([*WEIGHTS], [*WEIGHTS.values()], k=random.randint(2, 5 - depth)):
        fails = random.random() < 0.25
        fitting = [name for name in NAMES if (name in live) != (kind == "own")]
        names = fitting if random.random() < 0.97 else NAMES
        if kind in ("if", "loop", "catch", "scope"):
            if depth < 3:
                body = random_block(random, set(live) if kind == "loop" else live, depth + 1)
                block.append((kind, *{"if": [not fails], "scope": [fails]}.get(kind, []), body))
        elif names:
            name = random.choice(names)
            block.append((kind, name, fails) if kind == "own" else (kind, name))
            live ^= {name}
    returned = random.sample(sorted(live), min(len(live), random.randint(0, 2)))
    jumps = [("return", returned), ("return", returned), ("raise",), ("break",), ("continue",)]
    return [*block, random.choice(jumps)] if random.random() < 0.5 or not block else block


def lines_of(block, in_loop):
    for step in block:
        match step:
            case ("own", name, fails):
                yield f"{name} = own(Res(next(serial), {fails}))"
            case ("drop" | "move" as verb, name):
                yield f"{verb}({name})"
            case ("store", name):
                yield f"holder.kept = {name}"
            case ("close", name):
                yield f"{name} and {name}.close()"
            case ("return", names):
                yield f"return {', '.join(names)}"
            case ("raise",):
                yield "fail('body')"
            case (jump,):
                yield jump if in_loop else "pass"
            case (kind, *details, body):
                header = {"if": "if {}:", "loop": "for _ in range(2):", "catch": "try:"}
                yield header.get(kind, "with scoped(Res(next(serial), {})):").format(*details)
                yield from (f"    {line}" for line in lines_of(body, in_loop or kind == "loop"))
                if kind == "catch":
                    yield from ("except Failure:", "    log.append('caught')")


class Model:
    """Runs a block, and returns how it left: None, or the kind of jump."""

    def __init__(self):
        self.log, self.failures, self.returned = [], [], []
        self.variables, self.armed = {}, []
        self.serial = itertools.count()
        self.is_valid = True  # it never overwrote a live owner or used one that was gone

    def function(self, block):
        owned = []
        self.end_all(owned, self.block(block, owned, False))

    def block(self, block, owned, in_loop):
        for step in block:
            if jump := self.step(step, owned, in_loop):
                return jump
        return None

    def step(self, step, owned, in_loop):
        match step:
            case ("own", name, fails):
                self.is_valid &= self.variables.get(name) not in self.armed
                self.variables[name] = resource = (next(self.serial), fails)
                self.armed.append(resource)
                owned.append(resource)
            case ("drop" | "close", name):
                return self.end(self.read(name))
            case ("move" | "store", name):
                self.disarm(self.read(name))
            case ("return", names):
                self.returned = [self.read(name) for name in names]
                return "return"
            case ("raise",):
                self.failures.append("body")
                return "raise"
            case (jump,):
                return jump if in_loop else None
            case ("if", taken, body):
                return self.block(body, owned, in_loop) if taken else None
            case ("loop", body):
                return self.loop(body, owned)
            case ("catch", body):
                return self.catch(self.block(body, owned, in_loop))
            case ("scope", fails, body):
                self.armed.append(resource := (next(self.serial), fails))
                jump = self.block(body, owned, in_loop)
                return self.end(resource) or jump
        return None

    def loop(self, body, outer):
        for _ in range(2):
            owned = []
            jump = self.end_all(owned, self.block(body, owned, True))
            outer += [resource for resource in owned if resource in self.armed]
            if jump in ("break", "return", "raise"):
                return None if jump == "break" else jump
        return None

    def catch(self, jump):
        if jump != "raise":
            return jump
        self.log.append("caught")
        self.failures, self.returned = [], []
        return None

    def end_all(self, owned, jump):
        while waiting := [
            each
            for each in owned
            if each in self.armed and not (jump == "return" and each in self.returned)
        ]:
            jump = self.end(max(waiting)) or jump
        return jump

    def read(self, name):
        resource = self.variables.get(name)
        self.is_valid &= resource is None or resource in self.armed
        return resource

    def disarm(self, resource):
        if resource in self.armed:
            self.armed.remove(resource)

    def end(self, resource):
        if resource not in self.armed:
            return None
        self.disarm(resource)
        number, fails = resource
        self.log.append(number)
        self.failures += [str(number)] if fails else []
        return "raise" if fails else None


def check(program, mode):
    """Run a program both ways, and return the model that ran it."""
    # The dead branch makes each name an owner's, so that it can be absent as well as live.
    owners = "; ".join(f"{name} = own(0)" for name in NAMES)
    lines = [f"{' = '.join(NAMES)} = None", "if not serial:", f"    {owners}", "    return"]
    lines += lines_of(program, in_loop=False)
    text = "def main(serial, holder):\n" + "".join(f"    {line}\n" for line in lines)
    module = build(text, mode, allow_errors=True)
    model = Model()
    model.function(program)
    if model.is_valid:
        failures = []
        try:
            module.main(itertools.count(), types.SimpleNamespace())
        except Failure as error:
            failures = [str(each) for each in (error, *scopeguard.suppressed(error))]
        assert (module.log, failures) == (model.log, model.failures), text
    elif ".close()" not in text:  # a name that was closed by hand may still be read
        assert any(owner_diagnostics(Module(module.__translation__.source))), text
    return model


@pytest.mark.slow
def test_programs_behave_as_the_model_does(lowered_mode):
    random = Random(lowered_mode)
    models = [check(random_block(random, set()), lowered_mode) for _ in range(PROGRAMS)]
    valid = [model for model in models if model.is_valid]
    assert PROGRAMS / 2 < len(valid) < PROGRAMS
    assert any(len(model.failures) > 2 for model in valid)
    assert any(model.returned and model.failures for model in valid)
