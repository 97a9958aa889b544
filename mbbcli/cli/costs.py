"""The flags that say what each kind of mistake costs."""

from collections.abc import Sequence
from functools import wraps
from typing import Any

import click

from mbbcli.cli.options import Command
from mbbcli.data.costs import Costs
from mbbcli.errors import WrongCallError
from mbbcli.messages import quoted


def cost_options(command: Command) -> Command:
    """Add --balance and --cost; the command gets them as `costs`."""

    @click.option("--balance", is_flag=True, help="Make each class count equally.")
    @click.option(
        "--cost",
        multiple=True,
        metavar="LABEL=N",
        help="Make misclassifying this class N times as costly. Repeatable.",
    )
    @wraps(command)
    def gather(*args: Any, balance: bool, cost: Sequence[str], **options: Any) -> Any:
        return command(*args, costs=Costs(balance=balance, of=_by_label(cost)), **options)

    return gather


def _by_label(typed: Sequence[str]) -> dict[str, float]:
    costs: dict[str, float] = {}
    for text in typed:
        label, equals, number = text.rpartition("=")  # a label such as <=50K has its own
        label = label.strip()
        if not equals:
            raise WrongCallError(f"--cost {quoted(text)} is not LABEL=N, as in --cost bad=5.")
        if label in costs:
            raise WrongCallError(f"--cost names {quoted(label)} twice. Give it one cost.")
        try:
            costs |= Costs.model_validate({"of": {label: number}}).of
        except ValueError:
            raise WrongCallError(f"--cost {quoted(text)}: N must be a number above 0.") from None
    return costs
