"""What `diagnose` says: on one screen, and as CSV."""

from dataclasses import dataclass

from mbbcli.data.csv_text import csv_text
from mbbcli.diagnose import Diagnosed
from mbbcli.engine.analysis.labels import SURELY_WRONG
from mbbcli.engine.analysis.learning_curve import SLIGHT
from mbbcli.messages import counted, leak_notice, shortened
from mbbcli.report.bayes_error import LIKE_THESE, BayesErrorReport, from_to
from mbbcli.report.tables import Grid


@dataclass(frozen=True)
class DiagnosisReport(Diagnosed):
    name: str

    @property
    def title(self) -> str:
        return f"Diagnosis of {self.name} ({len(self.table.data):,} rows)"

    @property
    def on_floor(self) -> BayesErrorReport:
        return BayesErrorReport.of(self.table)

    def screen(self) -> list[Grid]:
        pairs = [self.overlap(3)] if len(self.table.data.classes) > 2 else []
        return [self.summary(), self.curve(), self.columns(5), self.labels(3), *pairs]

    def summary(self) -> Grid:
        floor, measure = self.found.floor, self.table.measure
        lines = [
            ["now, on held-out rows", f"{floor.held_out_error:.3f}"],
            ["floor, with its 90% interval", f"{floor.estimate:.3f} ({from_to(floor.interval)})"],
            [f"always {self.on_floor.trivial_rule}", f"{floor.majority_error:.3f}"],
        ]
        notes = [self.on_floor.verdict(), LIKE_THESE] if self.on_floor.too_few else [LIKE_THESE]
        advice = self.on_floor.advice()
        return Grid(self.title, ["figure", measure], lines, notes, flush_left=True, advice=advice)

    def curve(self) -> Grid:
        sizes, errors = zip(*self.found.curve, strict=True)
        header = ["rows learned from", *(f"{size:,}" for size in sizes)]
        line = [self.table.measure, *(f"{error:.3f}" for error in errors)]
        return Grid("Would more rows help?", header, [line], [self.on_floor.more_rows()])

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
            for row, ids, label, suggested, probability in self.suspects(most)
        ]
        sure = (probabilities >= SURELY_WRONG).sum()
        note = (
            f"Another label is likelier in {counted(len(probabilities), 'row')}; in "
            f"{f'{sure:,}' if sure else 'none'} with a probability of {SURELY_WRONG} or more."
        )
        if len(self.table.data.classes) > 2:
            note += " The probability is that of the likelier label as against the given one."
        advice = ["--format csv lists them all."] if len(probabilities) > most else []
        notes = [note, "Row 1 is the first row of data: a header is not counted."]
        return Grid(title, header, lines, notes, advice=advice)

    def overlap(self, most: int) -> Grid:
        lines = [[*pair, f"{part:.3f}"] for pair, part in self.overlaps()[:most]]
        header = ["class", "confused with", f"part of the {self.table.measure}"]
        notes = [] if lines else ["No held-out row was taken for another class."]
        return Grid("Which classes overlap most?", header, lines, notes, keys=2)

    def suspects_csv(self) -> str:
        header = ["row", *self._id_names(), "label", "suggested", "probability"]
        return csv_text([header, *([row, *ids, *rest] for row, ids, *rest in self.suspects())])

    def _id_names(self) -> list[str]:
        return [] if self.table.data.ids is None else list(self.table.data.ids.columns)
