from scopeguard._compiler.plan import Plan


def lower_watching(plan: Plan) -> None:
    pass
