"""Fusion: a run of elementwise NumPy work, done in one pass over memory with the same bits.

Generated code hands `fuse` a kernel's text and its locals. From there:

    native/gate.c   turns away what is not worth an attempt
    kernel          parses the text, once
    reading         finds the operands, and does the work that has only scalars
    planning        settles dtypes (`operations`), memory order (`layout`) and stages, once
    stages          runs each stage in native/evaluator.c, and hands hot ones to `jit`

Nothing that the program can see changes until every check has passed. Whatever cannot be shown to
be the same raises `Declined`, and then the user's own lines run.
"""
