"""What watching has to see: the loops, the changes, and the code that it may touch.

These facts decide only how much is noticed. Watching an expression that turns out to be
something else does nothing, and a change that goes unmarked is still found on a best-effort
basis. So, markers aside, a name's spelling is evidence enough here.
"""
