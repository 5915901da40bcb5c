from scopeguard._compiler.plan import Plan


def lower_owners(plan: Plan) -> None:
    pass
