"""All that generated code calls.

People commit the output of `scopeguard rewrite`, so a name here keeps its meaning for good.
Each feature lists its part in the `__all__` of its `generated` module.
"""

# ruff: noqa: F403
from scopeguard._runtime.unwatched import *
from scopeguard._runtime.watching.generated import *
