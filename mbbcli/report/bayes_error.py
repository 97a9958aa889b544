"""What `bayes-error` says."""

from dataclasses import dataclass
from typing import Any

from mbbcli.engine.analysis.bayes_error import BayesError
from mbbcli.report.tables import Grid

LEAST_ROWS = 50
WIDEST_TELLING_INTERVAL = 0.15


@dataclass(frozen=True)
class Findings:
    rows: int
    found: BayesError
    neighbour_bounds: tuple[float, float]
    exact: float | None

    @property
    def too_few(self) -> bool:
        low, high = self.found.interval
        return self.rows < LEAST_ROWS or high - low > WIDEST_TELLING_INTERVAL

    def facts(self) -> dict[str, Any]:
        return self.found._asdict() | {
            "neighbour_bounds": self.neighbour_bounds,
            "exact": self.exact,
            "rows": self.rows,
            "too_few": self.too_few,
        }

    def grid(self, name: str) -> Grid:
        found = self.found
        exact = [] if self.exact is None else [["Bayes error, exact", f"{self.exact:.4f}"]]
        lines = [
            ["Bayes error, estimated", f"{found.estimate:.3f}"],
            ["its 90% interval", _span(found.interval)],
            *exact,
            ["best classifier found, on held-out rows", f"{found.held_out_error:.3f}"],
            ["nearest-neighbour bounds", _span(self.neighbour_bounds)],
            ["always the largest class", f"{found.majority_error:.3f}"],
        ]
        title = f"How low the error can go on {name} ({self.rows:,} rows)"
        return Grid(title, ["figure", "error"], lines, [self._verdict()], flush_left=True)

    def _verdict(self) -> str:
        found = self.found
        low, high = found.interval
        if self.too_few:
            return (
                f"The rows are too few to tell: the least error may well lie anywhere from "
                f"{low:.0%} to {high:.0%}. More rows would narrow that."
            )
        if high >= found.majority_error > 0.01:
            return (
                "No classifier was found that surely beats always naming the largest class. Either "
                "these features say little about the label, or it takes more rows to see it."
            )
        return (
            f"With these features, even the best possible classifier would get about "
            f"{found.estimate:.1%} of new rows wrong. Only other features could lower that."
        )


def _span(bounds: tuple[float, float]) -> str:
    return f"{bounds[0]:.3f} to {bounds[1]:.3f}"
