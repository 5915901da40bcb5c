from scopeguard._compiler.plan import Plan


def lower_regions(plan: Plan) -> None:
    pass
