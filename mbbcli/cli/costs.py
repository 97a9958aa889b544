"""The flags that say what each kind of mistake costs. A command gets them as `costs`."""

from collections.abc import Sequence

import click

from mbbcli.cli.options import passed_as, stacked
from mbbcli.data.costs import Costs
from mbbcli.errors import WrongCallError
from mbbcli.messages import quoted


def _costs(balance: bool, cost: Sequence[str]) -> Costs:
    by_label: dict[str, float] = {}
    for text in cost:
        label, equals, number = text.rpartition("=")  # a label such as <=50K has its own
        label = label.strip()
        if not equals:
            raise WrongCallError(f"--cost {quoted(text)} is not LABEL=N, as in --cost bad=5.")
        if label in by_label:
            raise WrongCallError(f"--cost names {quoted(label)} twice. Give it one cost.")
        try:
            by_label |= Costs.model_validate({"of": {label: number}}).of
        except ValueError:
            raise WrongCallError(f"--cost {quoted(text)}: N must be a number above 0.") from None
    return Costs(balance=balance, of=by_label)


cost_options = stacked(
    click.option("--balance", is_flag=True, help="Make each class count equally."),
    click.option(
        "--cost",
        multiple=True,
        metavar="LABEL=N",
        help="Make misclassifying this class N times as costly. Repeatable.",
    ),
    passed_as("costs", _costs, ["balance", "cost"]),
)
