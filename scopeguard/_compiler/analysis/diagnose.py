from scopeguard._compiler.analysis.module import Module
from scopeguard._compiler.reports import Diagnostic
from scopeguard._settings import Settings


def diagnose(module: Module, settings: Settings) -> list[Diagnostic]:
    return []
