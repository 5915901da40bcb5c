from scopeguard._compiler.plan import Plan


def lower_guards(plan: Plan) -> None:
    pass
