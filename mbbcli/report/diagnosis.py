"""What `diagnose` says: on one screen, as JSON and as CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mbbcli.data.csv_text import csv_text
from mbbcli.data.dataset import Dataset
from mbbcli.engine.analysis.diagnosis import Diagnosis
from mbbcli.engine.analysis.labels import overlaps
from mbbcli.engine.folds.folding import Folding
from mbbcli.messages import counted, leak_notice, shortened
from mbbcli.report.bayes_error import Findings, span
from mbbcli.report.tables import Grid

MOST_NAMED = 100  # of a column's stand-ins
SLIGHT = 0.0005  # less than this prints as 0.000
SURE = 0.9  # a suggested label's probability from which the screen counts a row apart


@dataclass(frozen=True)
class Report:
    name: str
    data: Dataset
    folding: Folding
    findings: Findings
    found: Diagnosis

    @property
    def title(self) -> str:
        return f"Diagnosis of {self.name} ({self.findings.rows:,} rows)"

    def names(self, columns: Sequence[int]) -> list[str]:
        return [str(self.data.features.columns[column]) for column in columns]

    def screen(self) -> list[Grid]:
        pairs = [self.overlap(3)] if len(self.data.classes) > 2 else []
        return [self.summary(), self.curve(), self.columns(5), self.labels(3), *pairs]

    def summary(self) -> Grid:
        floor, measure = self.found.floor, self.findings.measure
        lines = [
            ["now, on held-out rows", f"{floor.held_out_error:.3f}"],
            ["floor, with its 90% interval", f"{floor.estimate:.3f} ({span(floor.interval)})"],
            [f"always {self.findings.trivial_rule}", f"{floor.majority_error:.3f}"],
        ]
        notes = [self.findings.verdict()] if self.findings.too_few else []
        return Grid(
            self.title,
            ["figure", measure],
            lines,
            notes,
            flush_left=True,
            advice=self.findings.advice(),
        )

    def curve(self) -> Grid:
        sizes, errors = zip(*self.found.curve, strict=True)
        gain, measure = self.found.gain, self.findings.measure
        note = (
            f"Twice the rows should lower the {measure} by about {gain.expected:.3f} "
            f"({span(gain.interval)})."
        )
        if gain.expected < SLIGHT:
            note = "More rows are unlikely to help."
            if (most := gain.interval[1]) >= SLIGHT:
                note += f" With luck, twice as many would lower the {measure} by {most:.3f}."
        header = ["rows learned from", *(f"{size:,}" for size in sizes)]
        line = [measure, *(f"{error:.3f}" for error in errors)]
        return Grid("Would more rows help?", header, [line], [note])

    def columns(self, most: int) -> Grid:
        ranked = self.found.columns
        most = min(most, sum(each.importance >= SLIGHT for each in ranked))
        lines = [
            [shortened(self.names(each.columns), 3), f"{each.importance:.3f}"]
            for each in ranked[:most]
        ]
        notes = []
        if any(len(each.columns) > 1 for each in ranked[:most]):
            notes.append("Columns on one line stand in for each other.")
        if rest := sum(len(each.columns) for each in ranked[most:]):
            strongest = ranked[most].importance
            notes.append(
                f"{counted(rest, 'other column')}: at most {strongest:.3f}."
                if strongest >= SLIGHT
                else f"No {'other ' if most else ''}column makes a measurable difference."
            )
        if self.found.giveaways:
            notes.append(leak_notice(self.names(self.found.giveaways)))
        return Grid("Which columns matter?", ["column", "importance"], lines, notes)

    def labels(self, most: int) -> Grid:
        title, probabilities = "Which labels look wrong?", self.found.suspects.probabilities
        header = ["row", *self._id_names(), "label", "likelier", "probability"]
        if not len(probabilities):
            return Grid(title, header, [], ["No label looks wrong."])
        lines = [
            [str(row), *ids, label, suggested, f"{probability:.2f}"]
            for row, ids, label, suggested, probability in self._suspects(most)
        ]
        sure = (probabilities >= SURE).sum()
        note = (
            f"Another label is likelier in {counted(len(probabilities), 'row')}; in "
            f"{f'{sure:,}' if sure else 'none'} with a probability of {SURE} or more."
        )
        if len(self.data.classes) > 2:
            note += " The probability is that of the likelier label as against the given one."
        advice = ["--format csv lists them all."] if len(probabilities) > most else []
        notes = [note, "Row 1 is the first row of data: a header is not counted."]
        return Grid(title, header, lines, notes, advice=advice)

    def overlap(self, most: int) -> Grid:
        lines = [[*pair, f"{part:.3f}"] for pair, part in self._overlaps()[:most]]
        header = ["class", "confused with", f"part of the {self.findings.measure}"]
        notes = [] if lines else ["No held-out row was taken for another class."]
        return Grid("Which classes overlap most?", header, lines, notes, keys=2)

    def facts(self) -> dict[str, Any]:
        found = self.found
        return {
            "rows": self.findings.rows,
            "metric": self.findings.facts()["metric"],
            "held_out_error": found.floor.held_out_error,
            "bayes_error": found.floor.estimate,
            "bayes_error_interval": found.floor.interval,
            "majority_error": found.floor.majority_error,
            "curve": [{"rows": size, "error": error} for size, error in found.curve],
            "gain_from_more_rows": found.gain.expected,
            "gain_interval": found.gain.interval,
            "columns": list(self._column_facts()),
            "giveaways": self.names(found.giveaways),
            "overlaps": [{"classes": pair, "error": part} for pair, part in self._overlaps()],
            "suspects": [
                {"row": row}
                | ({"id": ", ".join(ids)} if ids else {})
                | {"label": label, "suggested": suggested, "probability": probability}
                for row, ids, label, suggested, probability in self._suspects()
            ],
        }

    def suspects_csv(self) -> str:
        header = ["row", *self._id_names(), "label", "suggested", "probability"]
        return csv_text([header, *([row, *ids, *rest] for row, ids, *rest in self._suspects())])

    def _column_facts(self) -> Iterator[dict[str, Any]]:
        for each in self.found.columns:
            names = self.names(each.columns)
            for name in names:
                others = [other for other in names[: MOST_NAMED + 1] if other != name][:MOST_NAMED]
                yield {"name": name, "importance": each.importance, "stands_with": others}

    def _id_names(self) -> list[str]:
        return [] if self.data.ids is None else list(self.data.ids.columns)

    def _suspects(
        self, most: int | None = None
    ) -> Iterator[tuple[int, list[str], str, str, float]]:
        data, (places, suggested, probabilities) = self.data, self.found.suspects
        rows = places[:most]
        numbers = rows + 1 if data.row_numbers is None else data.row_numbers[rows]
        return zip(
            numbers.tolist(),
            [[]] * len(rows) if data.ids is None else data.ids.take(rows).to_numpy().tolist(),
            [data.classes[label] for label in data.labels[rows]],
            [data.classes[label] for label in suggested[:most]],
            probabilities[:most].round(6).tolist(),
            strict=True,
        )

    def _overlaps(self) -> list[tuple[list[str], float]]:
        confusion, classes = self.found.confusion, self.data.classes
        return [
            ([classes[a], classes[b]], float(confusion[a, b] + confusion[b, a]))
            for a, b in overlaps(confusion)
        ]
