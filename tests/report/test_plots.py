import csv
import json
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from scipy import stats

from mbbcli.classifier import Classifier
from mbbcli.cli import main
from mbbcli.data.dataset import Dataset
from mbbcli.data.sources import open_source
from mbbcli.engine.settings import Settings
from mbbcli.experiments.results.store import Store
from mbbcli.report.plots import canvas
from mbbcli.report.plots.boundary import draw_boundary
from mbbcli.report.plots.boundaryness import draw_boundaryness
from mbbcli.report.plots.history import draw_history
from mbbcli.report.plots.scene import Scene
from mbbcli.report.plots.studies import draw_beta, draw_errors, draw_size

ODD_NAME = "$a_b$ & <i>"
MAGIC = {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}


def write_table(path, columns=("$a_b$", "_x"), classes=("_no", "$はい$")):
    rng = np.random.default_rng(0)
    y = np.arange(120) % len(classes)
    table = pd.DataFrame(rng.normal(size=(120, len(columns))) + 2 * y[:, None], columns=columns)
    table.assign(label=np.array(classes)[y]).to_csv(path, index=False)
    return path


def svg_texts(content):
    return {node.text for node in ElementTree.fromstring(content).iterfind(".//{*}text")}


def scene_of(name):
    source = open_source(name)
    rows = source.whole(0)
    return Scene(name, Classifier.fit(rows, Settings(), 0), rows, source.mixture)


def drawn(draw, *args):
    figure = Figure(layout="constrained")
    draw(figure, *args)
    return figure


def contour_points(axes, dashed):
    contours = [each for each in axes.collections if isinstance(each, ContourSet)]
    chosen = [each for each in contours if (each.get_linestyle()[0][1] is not None) == dashed]
    return np.vstack([path.vertices for each in chosen for path in each.get_paths()])


@pytest.fixture(autouse=True)
def _work_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    plan = {
        "defaults": {"datasets": ["gmm300", f"{ODD_NAME}.csv"], "splits": 2},
        "experiments": {
            "<script>": {"methods": ["kmeans"]},
            "sweep": {"methods": ["mbb", "cv"], "beta": [1e-4, 0, 1e-6], "epochs": 2},
        },
    }
    write_table(folder / f"{ODD_NAME}.csv")
    (folder / "plan.yaml").write_text(json.dumps(plan))
    call = ["run", str(folder / "plan.yaml"), "--out", str(folder / "results"), "--jobs", "1"]
    assert CliRunner().invoke(main, call).exit_code == 0
    return folder / "results"


def cells_in(folder, experiment):
    return Store(folder).results()[experiment].finished


def stored_mean(results, dataset, method, beta=None):
    with (results / "results.csv").open(encoding="utf-8-sig") as stream:
        rows = [row for row in csv.DictReader(stream) if row["dataset"] == dataset]
    rows = [row for row in rows if row["method"] == method]
    return np.mean(
        [float(row["error"]) for row in rows if not row["beta"] or float(row["beta"]) == beta]
    )


def test_the_beta_figure_shows_the_stored_errors(results):
    axes = drawn(draw_beta, cells_in(results, "sweep")).axes[0]
    shown = [list(line.get_ydata()) for line in axes.lines]
    curve = [stored_mean(results, "gmm300", "mbb", beta) for beta in (1e-6, 1e-4)]
    levels = [stored_mean(results, "gmm300", *column) for column in [("mbb", 0), ("cv",)]]
    assert axes.get_title() == "gmm300"
    assert list(axes.lines[shown.index(pytest.approx(curve))].get_xdata()) == [1e-6, 1e-4]
    assert all(pytest.approx([level] * 2) in shown for level in levels)
    assert pytest.approx([0.1204] * 2, abs=1e-4) in shown
    assert all([printed] in shown for printed in (0.130, 0.127, 0.128))


def test_the_errors_figure_sets_each_mean_beside_its_method(results):
    axes = drawn(draw_errors, cells_in(results, "sweep")).axes[0]
    names = [label.get_text() for label in axes.get_yticklabels()]
    shown = {names[int(row)]: error for error, row in axes.lines[0].get_xydata()}
    assert shown["cv"] == pytest.approx(stored_mean(results, "gmm300", "cv"))
    assert shown["mbb β=0"] == pytest.approx(stored_mean(results, "gmm300", "mbb", 0))


def test_the_size_figure_has_curves_points_and_levels(mbb):
    call = "compare gmm300 --method mbb --method plug-in --method majority --estimator kernel"
    call += " --objective mbb --objective mce --prototypes 4 --prototypes 2 --epochs 1 --splits 1"
    results = json.loads(mbb(*call.split(), "--out", "out", "--format", "json").stdout)["results"]
    *ours, plug_in, peer = ([result["bytes"], result["error"]] for result in results)
    cells = cells_in(Path("out"), "compare")
    figure = drawn(draw_size, cells)
    *lines, level, _ = (line.get_xydata().tolist() for line in figure.axes[0].lines)
    assert lines == [sorted(ours[:2]), sorted(ours[2:]), [plug_in]]
    assert level == [[0, peer[1]], [1, peer[1]]]
    assert figure.axes[0].get_xscale() == "log"
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names[:4] == ["mbb objective=mbb", "mbb objective=mce", "plug-in", "majority"]
    assert (mbb("plot", "size", "out").exit_code, Path("size.png").exists()) == (0, True)

    budgeted = [replace(cell, swept={"max_bytes": cell.bytes}) for cell in cells[:2]]
    assert drawn(draw_size, budgeted).axes[0].lines[0].get_xydata().tolist() == lines[0]


@pytest.mark.parametrize("name", ["gmm300", "gmm-5class"])
def test_the_lines_lie_on_the_boundaries(name):
    scene = scene_of(name)
    axes = drawn(draw_boundary, scene, "x1", "x2").axes[0]
    posteriors = np.sort(scene.mixture.posteriors(contour_points(axes, dashed=True)))
    assert np.quantile(posteriors[:, -1] - posteriors[:, -2], 0.99) < 0.02

    learned = contour_points(axes, dashed=False)
    steps = 0.01 * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]) * scene.rows.features.std().max()
    around = np.array([scene.classifier.predict(learned + step) for step in steps])
    assert np.mean(np.ptp(around, axis=0) > 0) > 0.99


def test_the_plane_is_in_the_datas_units_and_an_outlier_does_not_stretch_it():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    x = (rng.normal(size=(400, 2)) + 3 * y[:, None]) * [1e-6, 1] + [0, 1e9]
    x[0, 0] = 1.0
    rows = Dataset.of_array(x, y, ("a", "b"))
    classifier = Classifier.fit(rows, Settings(prototypes=1), 0)
    axes = drawn(draw_boundary, Scene("", classifier, rows), "x2", "x1").axes[0]
    assert 1e9 - 10 < axes.get_xlim()[0] < x[:, 1].min()
    assert x[1:, 0].max() < axes.get_ylim()[1] < 1e-4
    prototypes = next(each for each in axes.collections if len(each.get_offsets()) == 2)
    centres = np.asarray(prototypes.get_offsets())[:, ::-1]
    encoded = classifier.encoder.transform(centres)  # rounded to about 0.001
    np.testing.assert_allclose(encoded, classifier.trained.prototypes()[0], atol=1e-3)


def test_figure_1_shows_the_true_posteriors_and_their_entropy():
    upper, lower = drawn(draw_boundaryness, scene_of("gauss2"), None).axes
    curves = [line.get_data() for line in upper.lines if line.get_linestyle() == "--"]
    x, shown = max(curves, key=lambda curve: curve[1][len(curve[1]) // 4])
    (true_entropy,) = (line for line in lower.lines if line.get_linestyle() == "--")
    narrow, wide = 0.7 * stats.norm(0, 1).pdf(x), 0.3 * stats.norm(3, 2).pdf(x)
    np.testing.assert_allclose(shown, narrow / (narrow + wide), atol=1e-9)
    entropy = stats.entropy([narrow, wide], base=2)
    np.testing.assert_allclose(true_entropy.get_ydata(), entropy, atol=1e-4)


def test_history_ends_at_the_models_training_error():
    rows = open_source("gmm300").whole(0)
    classifier = Classifier.fit(rows, Settings(model="prototypes"), 0, traced=True)
    errors = drawn(draw_history, classifier, "").axes[2].lines[0].get_ydata()
    assert errors[-1] == pytest.approx(np.mean(classifier.predict(rows.features) != rows.labels))


def test_a_plug_in_has_a_boundary_but_no_history(mbb):
    assert mbb("train", "gmm300", "--model", "plug-in", "--out", "m.npz").exit_code == 0
    assert mbb("plot", "boundary", "m.npz").exit_code == 0
    done = mbb("plot", "history", "m.npz")
    assert (done.exit_code, "--model" in done.stderr) == (1, True)


def test_a_released_model_is_drawn_with_its_table(mbb):
    folder = Path(__file__).parents[1] / "saved_models" / "format-1"
    done = mbb("plot", "boundaryness", folder / "prototypes.npz", folder / "table.csv")
    assert done.exit_code == 0, done.stderr
    assert mbb("plot", "history", folder / "prototypes.npz").exit_code == 0


@pytest.mark.parametrize("suffix", MAGIC)
def test_each_format_is_written_and_redrawn_alike(mbb, results, tmp_path, suffix):
    out = tmp_path / f"figure.{suffix}"
    assert mbb("plot", "beta", results, "--out", out).exit_code == 0
    first = out.read_bytes()
    assert first.startswith(MAGIC[suffix])
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):  # a user's own style
        assert mbb("plot", "beta", results, "--out", out).exit_code == 0
    assert out.read_bytes() == first


@pytest.mark.parametrize("figure", ["boundary", "boundaryness"])
def test_users_names_stay_text(mbb, tmp_path, recwarn, figure):
    along = ["--along", "$a_b$"] if figure == "boundaryness" else []
    result = mbb("plot", figure, write_table(tmp_path / "t.csv"), *along, "--out", "f.svg")
    texts = svg_texts((tmp_path / "f.svg").read_bytes())
    assert {"class _no", "class $はい$"} <= texts
    assert any(text.startswith("$a_b$") for text in texts)
    assert "font" not in result.stderr
    assert not recwarn


def test_letters_with_no_font_get_one_notice(mbb, tmp_path, recwarn, monkeypatch):
    monkeypatch.setattr(canvas, "JAPANESE_FONTS", ())
    result = mbb("plot", "history", "gmm300", "--title", "学習の経過")
    assert result.stderr.count("show as boxes") == 1
    assert not recwarn


@pytest.mark.parametrize("data", ["gmm300", "t.csv"])
def test_a_saved_model_gives_the_figures_that_its_data_give(mbb, tmp_path, data):
    write_table(tmp_path / "t.csv", ("a", "b"), list("uvw"))
    flags = ["--seed", 3, "--prototypes", 2]
    mbb("train", data, *flags, "--out", "model")
    for figure in ("boundary", "boundaryness", "history"):
        of_data, of_model = Path(f"{figure}-a.svg"), Path(f"{figure}-b.svg")
        mbb("plot", figure, data, *flags, "--out", of_data)
        mbb("plot", figure, "model", *([data] if data == "t.csv" else []), "--out", of_model)
        assert of_data.read_bytes() == of_model.read_bytes(), figure


@pytest.mark.parametrize("figure", ["boundaryness", "history"])
@pytest.mark.parametrize("subject", [["t.csv", "--estimator", "kernel"], ["m.npz", "t.csv"]])
def test_independent_turns_off_the_search_for_copies(mbb, monkeypatch, figure, subject):
    write_table("t.csv", ("a", "b"))
    mbb("train", "t.csv", "--model", "prototypes", "--estimator", "kernel", "--out", "m.npz")
    monkeypatch.delattr("mbbcli.engine.folds.folding.copy_sets")
    assert mbb("plot", figure, *subject, "--independent", "--out", "f.svg").exit_code == 0


def test_two_columns_of_a_wider_table_by_name_or_number(mbb, tmp_path):
    flags = ["--x", "Weight", "--y", 1, "--model", "mlp", "--rounds", 1, "--out", "f.svg"]
    mbb("plot", "boundary", write_table(tmp_path / "t.csv", ["age", "size", "weight"]), *flags)
    texts = svg_texts((tmp_path / "f.svg").read_bytes())
    assert {"age", "weight", "learned boundary"} <= texts
    assert not {"size", "prototype", "Bayes boundary"} & texts


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["boundary", "german"], "--x and --y"),
        (["boundary", "german", "--x", "x1"], "both"),
        (["boundary", "german", "--x", "x1", "--y", "x1"], "Choose two"),
        (["boundary", "german", "--x", "x1", "--y", "class"], "no feature"),
        (["boundary", "gauss2"], "only one feature"),
        (["boundaryness", "winered3c", "--along", "alcohl"], "Did you mean 'alcohol'"),
        (["history", "german", "--out", "f.jpg"], ".png, .svg or .pdf"),
        (["history", "m.npz", "--beta", "0"], "trained already"),
        (["boundaryness", "m.npz"], "Give the DATA"),
        (["boundary", "m.npz", "t.csv"], "has 3 features"),
    ],
)
def test_wrong_calls_draw_nothing(mbb, tmp_path, args, message):
    if "m.npz" in args:
        mbb("train", write_table(tmp_path / "t.csv", list("abc")), "--out", "m.npz")
    result = mbb("plot", *args)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not list(tmp_path.glob("*.png"))


def test_an_experiment_without_beta_has_no_beta_figure(mbb, results):
    result = mbb("plot", "beta", results, "--only", "<script>")
    assert (result.exit_code, "no β" in result.stderr) == (1, True)


def test_a_foreign_file_is_never_drawn_over(mbb, results, tmp_path):
    for name, call in [
        ("photo.png", ["plot", "beta", results, "--out"]),
        ("index.html", ["report", results, "--html"]),
    ]:
        (tmp_path / name).write_bytes(b"mine")
        assert mbb(*call, name).exit_code == 1
        assert (tmp_path / name).read_bytes() == b"mine"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.addresses, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_stands_alone_and_keeps_names_as_text(mbb, results, tmp_path):
    assert mbb("report", results, "--html", "page.html").exit_code == 0
    page = Page((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert not page.tags & {"script", "i", "link"}
    assert ODD_NAME in page.texts
    assert any(f"{stored_mean(results, 'gmm300', 'cv'):.3f} " in text for text in page.texts)

    images = [address for address in page.addresses if not address.startswith("#")]
    assert len(images) == 2
    for image in images:
        assert ODD_NAME in svg_texts(b64decode(image.removeprefix("data:image/svg+xml;base64,")))


def test_a_saved_plug_in_is_drawn_without_a_second_fit(mbb, monkeypatch):
    mbb("train", "gmm300", "--model", "plug-in", "--estimator", "kernel", "--out", "m.npz")
    monkeypatch.delattr("mbbcli.report.plots.scene.estimated")
    assert mbb("plot", "boundaryness", "m.npz").exit_code == 0


@pytest.mark.parametrize("figure", ["boundary", "boundaryness", "history"])
def test_the_help_names_the_model_that_is_drawn(mbb, figure):
    assert "[default: prototypes]" in " ".join(mbb("plot", figure, "--help").stdout.split())


def test_costs_move_the_learned_boundary_the_bayes_boundary_and_h_alike(mbb, monkeypatch):
    figures = []
    monkeypatch.setattr(canvas, "save", lambda draw, out: figures.append(drawn(draw)))
    flags = ("--estimator", "kernel", "--cost", f"{open_source('gmm300').whole(0).classes[0]}=4")
    assert mbb("plot", "boundary", "gmm300", *flags).exit_code == 0
    assert mbb("plot", "boundaryness", "gmm300", "--along", "x1", *flags).exit_code == 0
    posteriors, plane = open_source("gmm300").mixture.posteriors, figures[0].axes[0]
    bayes, learned = (posteriors(contour_points(plane, dashed))[:, 0] for dashed in (True, False))
    assert np.median(bayes) == pytest.approx(0.2, abs=0.01)
    assert np.median(learned) < 0.35
    upper, lower = figures[1].axes
    peak = np.argmax(lower.lines[0].get_ydata())
    assert upper.lines[0].get_ydata()[peak] == pytest.approx(0.2, abs=0.02)


def test_a_saved_model_takes_no_costs(mbb):
    mbb("train", "gmm300", "--estimator", "kernel", "--out", "m.npz")
    assert "leave out --balance" in mbb("plot", "history", "m.npz", "--balance").stderr
