"""Structure-of-arrays storage: records kept as a NumPy column a field, lent out through views."""

from scopeguard._runtime.soa.rows import ReadView, WriteView
from scopeguard._runtime.soa.spans import ReadSpan, Span, WriteSpan, span
from scopeguard._runtime.soa.table import Table, allocate, from_pandas

__all__ = [
    "ReadSpan",
    "ReadView",
    "Span",
    "Table",
    "WriteSpan",
    "WriteView",
    "allocate",
    "from_pandas",
    "span",
]
