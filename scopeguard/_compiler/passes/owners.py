"""Lowers `own`, `move` and `drop` to calls on one `Owners` object for each function.

Runs first, since `own` cannot run as written and so has the first claim on room. Whether a name
still owns its resource is tracked at run time, so the output is right whatever path is taken.
"""

import ast

from scopeguard._compiler.analysis.owners.cancelled_returns import resumptions
from scopeguard._compiler.analysis.owners.sites import (
    Mention,
    OwningFunction,
    Use,
    find_owners,
)
from scopeguard._compiler.backend.code import Code
from scopeguard._compiler.backend.plan import Plan
from scopeguard._compiler.backend.source_map import Cleanup


def lower_owners(plan: Plan) -> None:
    functions, misplaced = find_owners(plan.module)
    for call, reason, advice in misplaced:
        plan.decline("owner", call, reason, advice)
    for function in functions:
        if why := function.why_not_lowered():
            for acquisition in function.acquisitions:
                plan.decline("owner", acquisition.call, why)
        else:
            _OwnerLowering(plan, function).run()


class _OwnerLowering:
    def __init__(self, plan: Plan, function: OwningFunction) -> None:
        self.plan = plan
        self.function = function
        self.owners = plan.fresh("owners", function.node)
        self.is_async = isinstance(function.node, ast.AsyncFunctionDef)

    def run(self) -> None:
        # Of two edits with one span the earlier goes outside, so these run from the outside in.
        function = self.function
        extent = function.extent
        self.plan.claim(function.node, blocks=1)  # `why_not_lowered` has found room for these
        self.wrap(extent, "with {rt}.Owners() as {owners}:", extent[0])
        for loop in function.loops:
            self.plan.claim(loop, blocks=1)
            self.wrap(loop.body, "with {owners}:", loop)
        for statement, is_after, line_of in resumptions(function):
            cancel = self.plan.code("{owners}.cancel_return()", line_of, owners=self.owners)
            (self.insert_after if is_after else self.plan.insert_before)(statement, cancel)
        self.acquire()
        for name, mention in function.mentions.items():
            if (name.lineno, name.col_offset) >= (extent[0].lineno, extent[0].col_offset):
                self.mention(name, mention)

    def wrap(self, body: list[ast.stmt], header: str, at: ast.stmt) -> None:
        template = "async " * self.is_async + header + "\n    {body}"
        code = self.plan.code(template, at, cleanup=Cleanup.OWNERS, owners=self.owners, body=body)
        self.plan.replace(body, code)

    def insert_after(self, statement: ast.stmt, new: Code) -> None:
        code = self.plan.code("{old}\n{new}", statement, old=[statement], new=new)
        self.plan.replace(statement, code)

    def acquire(self) -> None:
        for _, target, call, loop in self.function.acquisitions:
            self.redirect(call, target, "own_async" if self.is_async else "own")
            if self.is_async:  # the whole value of an assignment, so it needs no parentheses
                self.plan.replace_expression(
                    call, self.plan.code("await {call:bare}", call, call=call)
                )
            outcome = f"ends with the {'iteration' if loop else 'function'}"
            reason = f"`{target.id}` is ended on every way out, unless it has been moved or dropped"
            self.plan.decide("owner", call, outcome, reason)

    def mention(self, name: ast.Name, mention: Mention) -> None:
        role, site = mention
        if role in (Use.MOVE, Use.DROP) and isinstance(site, ast.Call):
            is_awaited = role is Use.DROP and isinstance(self.plan.module.parent(site), ast.Await)
            self.redirect(site, name, "drop_async" if is_awaited else role.name.lower())
        elif role in (Use.REACQUIRE, Use.TERMINATE):
            self.plan.replace_expression(name, self.call(name, "move({name})", name))
        elif role is Use.RETURN:
            self.plan.replace_expression(name, self.call(name, "returning({name})", name))
        elif role is Use.METHOD and isinstance(site, ast.Attribute):
            calling = self.call(name, f'calling({{name}}, "{site.attr}")', name)
            self.plan.replace_expression(name, calling)
        elif role is Use.STORE and isinstance(site, ast.stmt):
            # After the store, so that the owner still ends if the store fails.
            self.insert_after(site, self.call(name, "move({name})", site))

    def redirect(self, call: ast.Call, name: ast.Name, method: str) -> None:
        self.plan.replace_expression(call.func, self.call(name, method, call.func))

    def call(self, name: ast.Name, method: str, at: ast.AST) -> Code:
        return self.plan.code('{owners}["{name}"].' + method, at, owners=self.owners, name=name.id)
