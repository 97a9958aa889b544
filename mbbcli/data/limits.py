"""The sizes past which a table is refused."""

from mbbcli.errors import MbbError

LIMITS = {
    "bytes": 2_000_000_000,
    "rows": 10_000_000,
    "columns": 20_000,
    "cells": 250_000_000,
    "classes": 1_000,
}
FEWER_ROWS = "Use a sample of its rows."


def check_limit(kind: str, count: int, subject: str, remedy: str) -> None:
    if count > LIMITS[kind]:
        raise MbbError(f"{subject} has more than the limit of {LIMITS[kind]:,} {kind}. {remedy}")


def check_size(rows: int, columns: int, subject: str) -> None:
    check_limit("columns", columns, subject, "Use fewer features.")
    check_limit("rows", rows, subject, FEWER_ROWS)
    check_limit("cells", rows * columns, subject, FEWER_ROWS)
