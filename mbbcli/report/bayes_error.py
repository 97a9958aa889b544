"""What `bayes-error` says."""

from dataclasses import dataclass
from typing import Any, Self

from mbbcli.diagnose import Examined
from mbbcli.engine.analysis.bayes_error import BayesError
from mbbcli.engine.analysis.learning_curve import SLIGHT, Gain
from mbbcli.report.tables import Grid

FEW_ROWS = 50
RARE = 0.05
WIDEST_TELLING_INTERVAL = 0.15  # as a share of what missing every row would cost
LIKE_THESE = "The error is for new rows like these. Rows from another source may do worse."


@dataclass(frozen=True)
class BayesErrorReport:
    rows: int
    measure: str  # error, balanced error or cost
    at_stake: float  # the mean cost of missing a row
    found: BayesError
    gain: Gain
    neighbour_bounds: tuple[float, float] | None
    exact: float | None

    @classmethod
    def of(
        cls,
        table: Examined,
        neighbour_bounds: tuple[float, float] | None = None,
        exact: float | None = None,
    ) -> Self:
        refits, rows = table.refits, table.refits.rows
        at_stake = float(refits.answers.costs[rows.labels].mean())
        return cls(
            len(rows), table.measure, at_stake, refits.floor, refits.gain, neighbour_bounds, exact
        )

    @property
    def too_few(self) -> bool:
        low, high = self.found.interval
        return self.rows < FEW_ROWS or high - low > WIDEST_TELLING_INTERVAL * self.at_stake

    @property
    def trivial_rule(self) -> str:
        return f"the {'largest' if self.measure == 'error' else 'safest'} class"

    def facts(self) -> dict[str, Any]:
        return {
            "estimate": self.found.estimate,
            "interval": self.found.interval,
            "neighbour_bounds": self.neighbour_bounds,
            "exact": self.exact,
            "too_few": self.too_few,
        }

    def grid(self, name: str) -> Grid:
        found, bounds = self.found, self.neighbour_bounds
        least = "Bayes error" if self.measure == "error" else f"least {self.measure}"
        is_best = found.held_out_error <= found.majority_error
        tested = "best classifier found" if is_best else "the estimator"
        lines = [
            [f"{least}, estimated", f"{found.estimate:.3f}"],
            ["its 90% interval", from_to(found.interval)],
            *([] if self.exact is None else [[f"{least}, exact", f"{self.exact:.4f}"]]),
            [f"{tested}, on held-out rows", f"{found.held_out_error:.3f}"],
            *([["nearest-neighbour bounds", from_to(bounds)]] if bounds else []),
            [f"always {self.trivial_rule}", f"{found.majority_error:.3f}"],
        ]
        title = f"How low the {self.measure} can go on {name} ({self.rows:,} rows)"
        advice = [
            *self.advice(),
            "`mbb diagnose` says whether more rows, other columns or cleaner labels would help.",
        ]
        header = ["figure", self.measure]
        notes = [self.verdict(), self.more_rows(), LIKE_THESE]
        return Grid(title, header, lines, notes, flush_left=True, advice=advice)

    def advice(self) -> list[str]:
        lopsided = self.measure == "error" and self.found.majority_error < RARE
        return ["Nearly all rows have one class. --balance makes each count equally."] * lopsided

    def verdict(self) -> str:
        found = self.found
        low, high = map(self._in_prose, found.interval)
        if self.too_few:
            return (
                f"The rows are too few to tell: the least {self.measure} may well lie anywhere "
                f"from {low} to {high}. More rows would narrow that."
            )
        if found.interval[1] >= found.majority_error > 0.01:
            return (
                f"No classifier was found that surely beats always naming {self.trivial_rule}. "
                "Either these features say little about the label, or it takes more rows to see it."
            )
        floor = (
            f"With these features, the least {self.measure} that these rows point to is about "
            f"{self._in_prose(found.estimate)}."
        )
        if not found.held_out_error:
            return f"{floor} No held-out row was missed."
        if found.still_falling:
            return f"{floor} With more rows the floor may be lower, down to about {low}."
        return floor

    def more_rows(self) -> str:
        """Whether they would help, in the same words for `diagnose`."""
        gain, measure = self.gain, self.measure
        about = f"by about {gain.expected:.3f} ({from_to(gain.interval)})"
        if self.found.still_falling:
            return f"The {measure} is still falling: twice the rows should lower it {about}."
        if self.rows < FEW_ROWS:
            return "So few rows cannot show what more of them would gain."
        if gain.expected >= SLIGHT:
            return f"No sure fall shows, but twice the rows may lower the {measure} {about}."
        luck = f" With luck, twice as many would lower the {measure} by {gain.interval[1]:.3f}."
        return "More rows are unlikely to help." + luck * (gain.interval[1] >= SLIGHT)

    def _in_prose(self, value: float) -> str:
        return f"{value:.3f}" if self.measure == "cost" else f"{value:.1%}"


def from_to(bounds: tuple[float, float]) -> str:
    return f"{bounds[0]:.3f} to {bounds[1]:.3f}"
