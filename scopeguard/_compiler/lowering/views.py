from scopeguard._compiler.plan import Plan


def lower_views(plan: Plan) -> None:
    pass
