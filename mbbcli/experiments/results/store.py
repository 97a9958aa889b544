"""The folder of results. A trial is a file of its own, written whole, so jobs need no lock."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mbbcli.data.csv_text import csv_text
from mbbcli.data.dataset import digest
from mbbcli.errors import MbbError
from mbbcli.experiments.methods.imported import is_import_path
from mbbcli.experiments.records import Design, Outcome, Row, Stored, Trial
from mbbcli.experiments.results.tidy import tidy_rows
from mbbcli.files import written_whole

FORMAT = 1
HASHED_NAME = "[0-9a-f]" * 32 + ".json"


class Marker(Stored):
    mbb_store: int


class StoredTrial(Outcome):
    """An outcome, with what its key was made from."""

    data: str
    method: str
    revision: str
    beta: float | None
    settings: dict[str, Any]
    seed: int


class Store:
    def __init__(self, folder: Path) -> None:
        """Check that `folder` is a store or can become one. This writes nothing."""
        self.folder = folder
        self._marker = folder / "store.json"
        self._results = folder / "results.csv"
        if folder.exists() and not folder.is_dir():
            raise MbbError(f"{folder} is a file. Results are kept in a folder.")
        # In this order, as another job may be writing the marker and then the results.
        if self._results.exists() and not self._marker.exists():
            raise MbbError(f"{self._results} is not from mbb. Choose another folder.")
        if self._marker.exists():
            self._check_format()

    def place(self, file: Path) -> str:
        """The way from the store to `file`, which stays the same if both move together."""
        file, folder = file.resolve(), self.folder.resolve()
        return os.path.relpath(file, folder) if file.drive == folder.drive else str(file)

    def register(self, designs: Iterable[Design], plan: Path | None) -> None:
        """Stored experiments. A plan's take the place of their older forms; others add up."""
        if not self._marker.exists():
            _write(self._marker, Marker(mbb_store=FORMAT).model_dump_json())
        for design in designs:
            content = design.model_dump_json(exclude={"started"})
            identity = repr((self.place(plan), design.name)) if plan else content
            file = self.folder / "experiments" / f"{digest(identity.encode())}.json"
            _write(file, design.model_dump_json())

    def save(self, trial: Trial, outcome: Outcome) -> None:
        arm = trial.arm.model_dump(exclude={"given"})
        stored = StoredTrial(**dict(outcome), **arm, data=trial.facts.fingerprint, seed=trial.seed)
        _write(self._file(trial), stored.model_dump_json())

    def outcome(self, trial: Trial) -> Outcome | None:
        """None if the trial has not run, or its file is damaged: either way it runs next time."""
        try:
            return StoredTrial.model_validate_json(self._file(trial).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def rows(self) -> list[Row]:
        """Every recorded trial but those that newer data or code have superseded."""
        designs = sorted(self._designs(), key=lambda design: design.started)
        if not designs:
            raise MbbError(f"{self.folder} holds no results. Give the --out of `run` or `compare`.")
        trials = [(design.name, trial) for design in designs for trial in design.trials()]
        data = {(name, trial.facts.origin): trial.facts.fingerprint for name, trial in trials}
        code = {_series(name, trial): trial.arm.revision for name, trial in trials}
        current = {
            (name, trial.facts.origin, trial.key): trial
            for name, trial in trials
            if data[name, trial.facts.origin] == trial.facts.fingerprint
            and code[_series(name, trial)] == trial.arm.revision
        }
        metrics = {design.name: design.metric for design in designs}
        return [
            Row(name, trial, self.outcome(trial), metrics[name])
            for (name, *_), trial in current.items()
        ]

    def export(self) -> None:
        """Write results.csv. If another job began to meanwhile, it may know more: start again."""
        ticket, claim = self.folder / ".export", os.urandom(8).hex()
        _write(ticket, claim)
        while True:
            _write(self._results, csv_text(tidy_rows(self.rows())))
            seen, claim = claim, ticket.read_text().strip()
            if claim == seen:
                return

    def _file(self, trial: Trial) -> Path:
        return self.folder / "trials" / f"{trial.key}.json"

    def _designs(self) -> Iterable[Design]:
        for file in (self.folder / "experiments").glob(HASHED_NAME):
            try:
                yield Design.model_validate_json(file.read_bytes())
            except ValidationError:
                raise MbbError(
                    f"{file} is damaged. Delete it and repeat its command; the trials are kept."
                ) from None

    def _check_format(self) -> None:
        try:
            found = Marker.model_validate_json(self._marker.read_bytes()).mbb_store
        except ValidationError:
            raise MbbError(
                f"{self._marker} is damaged or not from mbb. Choose another folder."
            ) from None
        if found > FORMAT:
            raise MbbError(f"{self.folder} was written by a newer mbb. Upgrade to use it.")


def _series(experiment: str, trial: Trial) -> tuple[object, ...]:
    """Trials that run the same code."""
    objective = trial.arm.settings.get("objective", "")
    return experiment, trial.facts.origin, trial.arm.method, is_import_path(objective) and objective


def _write(file: Path, text: str) -> None:
    with written_whole(file) as stream:
        stream.write(text.removesuffix("\n").encode(errors="backslashreplace") + b"\n")
