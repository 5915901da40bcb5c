"""`scopeguard.rt` without the calls of watched code, which take a third of its time to load."""

# ruff: noqa: F403
from scopeguard._runtime.containers.generated import *
from scopeguard._runtime.eager import run_until_waiting as run_until_waiting
from scopeguard._runtime.fusion.generated import *
from scopeguard._runtime.owners.generated import *
from scopeguard._runtime.regions.generated import *
from scopeguard._runtime.scopes.generated import *
from scopeguard._runtime.soa.generated import *
from scopeguard._runtime.tracebacks import place_failure as place_failure
