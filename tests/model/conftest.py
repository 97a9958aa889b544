import json

import pytest
from click.testing import CliRunner
from harness import loans

from mbbcli.cli import main

KINDS = {
    "scaled": ["--model", "scaled-prototypes", "--max-bytes", "1000", "--cost", "bad=3"],
    "mlp": ["--hidden", "80,4", "--activation", "tanh", "--objective", "cross-entropy"],
    "prototypes": ["--prototypes", "3", "--rounds", "3"],
}


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The file of a small model of each kind, trained when first asked for."""
    folder = tmp_path_factory.mktemp("models")
    loans(700, 0).to_csv(folder / "table.csv", index=False)

    def file(kind):
        if not (path := folder / f"{kind}.npz").exists():
            flags = ["--estimator", "kernel", "--independent", "--jobs", "1", "--out", str(path)]
            result = CliRunner().invoke(
                main, ["train", f"{folder}/table.csv", *flags, *KINDS[kind]]
            )
            assert result.exit_code == 0, result.output
        return path

    return file


@pytest.fixture
def json_of(mbb):
    def call(*words, table=None):
        text = None if table is None else table.to_csv(index=False)
        result = mbb(*words, "--format", "json", input=text)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return call
