"""What programs need at run time. Nothing here imports the compiler."""

from scopeguard._runtime import shutdown as shutdown
