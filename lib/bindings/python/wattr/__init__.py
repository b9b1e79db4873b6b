# SPDX-License-Identifier: MIT
"""Charges CPU time to labels, across threads and tasks.

    with wattr.labels(tenant="acme"):
        ...
"""

from urllib.parse import quote

from . import _hooks
from ._carry import bind, detach
from ._middleware import ASGIMiddleware, WSGIMiddleware
from ._native import (
    admission_delay,
    available,
    count_refusal,
    current_labels,
    labels,
    pace,
    pace_delay,
)

__all__ = [
    "ASGIMiddleware",
    "WSGIMiddleware",
    "admission_delay",
    "available",
    "bind",
    "count_refusal",
    "current_labels",
    "detach",
    "labels",
    "pace",
    "pace_delay",
    "sql_comment",
]
__version__ = "0.3.0"


def sql_comment(*keys: str, double_percent: bool = False) -> str:
    """The labels, or those of keys, as a sqlcommenter comment; "" if there are none.

    Give double_percent for a statement with %s or %(name)s parameters, as in psycopg.
    """
    # Nothing is left of a value that could end it, or the comment.
    pairs = [
        f"{key}='{quote(value, safe='')}'"
        for key, value in sorted(current_labels().items())
        if key in keys or not keys
    ]
    comment = f"/*{','.join(pairs)}*/" if pairs else ""
    return comment.replace("%", "%%") if double_percent else comment


_hooks.install()
