from scopeguard._compiler.plan import Plan


def lower_scopes(plan: Plan) -> None:
    pass
