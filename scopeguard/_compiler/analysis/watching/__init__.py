"""What watching has to see: the loops, the changes, the calls, and the code that it may touch.

These facts decide only how much is noticed, and what it costs. The runtime looks at the real
object, so a mark on something else does nothing. That is why presumed answers are enough here.
"""
