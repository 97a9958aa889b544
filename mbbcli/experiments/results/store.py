"""The folder of results. A trial is a file of its own, written whole, so jobs need no lock."""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from mbbcli.data.csv_text import csv_text
from mbbcli.data.dataset import digest
from mbbcli.engine.scoring import METRICS, Metric
from mbbcli.errors import MbbError
from mbbcli.experiments.records import Design, Outcome, Trial
from mbbcli.experiments.results.arrangement import setting_columns
from mbbcli.experiments.results.cell import assignments
from mbbcli.experiments.results.comparison import Comparison, comparisons
from mbbcli.files import written_whole

FORMAT = 1
HASHED_NAME = "[0-9a-f]" * 32 + ".json"


class Store:
    def __init__(self, folder: Path) -> None:
        """Check that `folder` is a store or can become one. This writes nothing."""
        self.folder = folder
        self._marker = folder / "store.json"
        self._csv = folder / "results.csv"
        if folder.exists() and not folder.is_dir():
            raise MbbError(f"{folder} is a file. Results are kept in a folder.")
        # In this order, as another job may be writing the marker and then the results.
        if self._csv.exists() and not self._marker.exists():
            raise MbbError(f"{self._csv} is not from mbb. Choose another folder.")
        if self._marker.exists() and self._format() > FORMAT:
            raise MbbError(f"{folder} was written by a newer mbb. Upgrade to use it.")

    def place(self, file: Path) -> str:
        """The way from the store to `file`, which stays the same if both move together."""
        file, folder = file.resolve(), self.folder.resolve()
        return os.path.relpath(file, folder) if file.drive == folder.drive else str(file)

    @contextmanager
    def recording(self, designs: Iterable[Design], plan: Path | None) -> Iterator[None]:
        """Enter experiments, and update results.csv however the block ends.

        A plan's experiments take the place of their older forms; others add up.
        """
        if not self._marker.exists():
            _write(self._marker, json.dumps({"mbb_store": FORMAT}))
        for design in designs:
            content = design.model_dump_json(exclude={"started"})
            identity = repr((self.place(plan), design.name)) if plan else content
            file = self.folder / "experiments" / f"{digest(identity.encode())}.json"
            _write(file, design.model_dump_json())
        try:
            yield
        except BaseException:
            with suppress(MbbError):  # the first fault is the one to report
                self._export()
            raise
        self._export()

    def designs(self) -> list[Design]:
        """The oldest first."""
        designs = []
        for file in (self.folder / "experiments").glob(HASHED_NAME):
            try:
                designs.append(Design.model_validate_json(file.read_bytes()))
            except ValidationError:
                raise MbbError(
                    f"{file} is damaged. Delete it and repeat its command; the trials are kept."
                ) from None
        if not designs:
            raise MbbError(f"{self.folder} holds no results. Give the --out of `run` or `compare`.")
        return sorted(designs, key=lambda design: design.started)

    def save(self, trial: Trial, outcome: Outcome) -> None:
        """The outcome, with what its key was made from."""
        content = outcome.model_dump() | trial.arm.model_dump(exclude={"given"})
        content |= {"data": trial.dataset.fingerprint, "seed": trial.seed}
        _write(self._file(trial), json.dumps(content))

    def outcome(self, trial: Trial) -> Outcome | None:
        """None if the trial has not run, or its file is damaged: either way it runs next time."""
        try:
            return Outcome.model_validate_json(self._file(trial).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def results(
        self, metric: Metric | None = None, against: str | None = None
    ) -> dict[str, Comparison]:
        return comparisons(self.designs(), self.outcome, metric, against)

    def _export(self) -> None:
        """Write results.csv. If another job began to meanwhile, it may know more: start again."""
        ticket, claim = self.folder / ".export", os.urandom(8).hex()
        _write(ticket, claim)
        while True:
            _write(self._csv, csv_text(tidy_rows(self.results().values())))
            seen, claim = claim, ticket.read_text().strip()
            if claim == seen:
                return

    def _file(self, trial: Trial) -> Path:
        return self.folder / "trials" / f"{trial.key}.json"

    def _format(self) -> int:
        with suppress(ValueError, LookupError, TypeError):
            return int(json.loads(self._marker.read_bytes())["mbb_store"])
        raise MbbError(f"{self._marker} is damaged or not from mbb. Choose another folder.")


def tidy_rows(results: Collection[Comparison]) -> Iterator[Sequence[object]]:
    """Of results.csv: the header, then a row for each trial that has run."""
    settings = setting_columns(cell for comparison in results for cell in comparison.cells)
    others = [metric for metric in METRICS if metric != "error"]
    header = ["experiment", "dataset", "method", "beta", "split", "error", "seconds", *settings]
    yield [*header, "seed", "failure", *(m.replace("-", "_") for m in others), "options", "bytes"]
    for comparison in results:
        first_seed = min(seed for cell in comparison.cells for seed in cell.outcomes)
        for cell in comparison.cells:
            names = [comparison.name, cell.dataset.name, cell.arm.method, cell.arm.beta]
            values = [cell.chosen.get(name) for name in settings]
            options = " ".join(assignments(cell.dataset.options))
            for seed, done in cell.outcomes.items():
                if done:
                    seconds = None if done.failure else round(done.seconds, 6)
                    rest = [seed, done.failure, *map(done.metrics.get, others), options, done.bytes]
                    yield [*names, seed - first_seed, done.error, seconds, *values, *rest]


def _write(file: Path, text: str) -> None:
    with written_whole(file) as stream:
        stream.write(text.removesuffix("\n").encode(errors="backslashreplace") + b"\n")
