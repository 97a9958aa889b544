"""Test errors within a budget of bytes: mbb, its control, and peers of the same size.

Default CatBoost stands beside them, with the size of its saved model.
"""

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from math import nan

from accuracy import catalog_splits, percent_wrong, real_splits
from common import Figures, cached, predicted, print_means
from real_tables import FRESH, SMALL
from sized_peers import sized_peers

from mbbcli.errors import MbbError
from mbbcli.experiments.methods.fitting import Split
from mbbcli.threads import use_one_thread

BUDGETS = (1000, 2000, 16_000)
OURS = {"mbb": {}, "distillation": {"objective": "distillation"}}
COLUMNS = (*OURS, *sized_peers(0), "catboost")
SIX = ("letter", "pendigits", "optdigits", "landsat", "spambase", "magic")


def first_splits(splits: Callable, count: int, seed: int, name: str) -> list[Split]:
    return splits(name, seed)[:count]


PARTS = {
    "small": ("The small tables", SMALL, real_splits),
    "six": ("Six sets of the catalog", SIX, catalog_splits),
    "fresh": ("The fresh tables", FRESH, real_splits),
}


def our_error(split: Split, **given: object) -> float:
    try:
        labels = predicted("auto", split, **given).labels
    except MbbError as error:  # as when no model is that small
        print(error, file=sys.stderr)
        return nan
    return percent_wrong(labels, split)


def within(budget: int, columns: Sequence[str], split: Split) -> Figures:
    figures = {}
    for column in columns:
        if column in OURS:
            figures[column] = our_error(split, max_bytes=budget, **OURS[column])
        elif column == "catboost":
            theirs = predicted(column, split)
            figures[column] = percent_wrong(theirs.labels, split)
            figures["catboost's kB"] = theirs.bytes / 1000
        else:
            theirs = cached(f"{column} in {budget} bytes", sized_peers(budget)[column], split)
            figures[column] = percent_wrong(theirs.labels, split)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--bytes", action="append", type=int, help=f"by default {BUDGETS}")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--column", action="append", choices=COLUMNS, help="by default all")
    which.add_argument("--no-peers", action="store_const", dest="column", const=list(OURS))
    parser.add_argument("--splits", type=int, default=3, help="at most so many")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    use_one_thread()
    for part, budget in product(given.only or PARTS, given.bytes or BUDGETS):
        title, names, splits = PARTS[part]
        measure = partial(within, budget, given.column or COLUMNS)
        some = partial(first_splits, splits, given.splits, given.seed)
        print_means(f"{title}, {budget:,} bytes", names, some, measure)


if __name__ == "__main__":
    main()
