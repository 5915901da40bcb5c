"""All that generated code calls.

People commit the output of `scopeguard rewrite`, so a name here keeps its meaning for good.
Each feature lists its part in the `__all__` of its `generated` module.
"""

# ruff: noqa: F403
from scopeguard._runtime.containers.generated import *
from scopeguard._runtime.eager import run_until_waiting as run_until_waiting
from scopeguard._runtime.fusion.generated import *
from scopeguard._runtime.owners.generated import *
from scopeguard._runtime.regions.generated import *
from scopeguard._runtime.scopes.generated import *
from scopeguard._runtime.soa.generated import *
from scopeguard._runtime.tracebacks import place_failure as place_failure
from scopeguard._runtime.watching.generated import *
