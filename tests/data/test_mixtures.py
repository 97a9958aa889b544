import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mbbcli.data.catalog import named
from mbbcli.data.catalog.mixtures import mixture_of, random_mixture, read_mixture
from mbbcli.errors import MbbError


@pytest.fixture
def read(tmp_path):
    def read(content):
        text = content if isinstance(content, str) else yaml.safe_dump(content)
        (tmp_path / "mixture.yaml").write_text(text, encoding="utf-8")
        return read_mixture(tmp_path / "mixture.yaml")

    return read


def pair(a, b, **more):
    return {"classes": {"a": {"components": [a]}, "b": {"components": [b]}}, **more}


def gmm300_joint_densities(points):
    def density(weight, mean, covariance):
        return weight * stats.multivariate_normal(mean, np.multiply(1.15, covariance)).pdf(points)

    classes = named("gmm300").mixture["classes"].values()
    return [sum(density(**part) for part in each["components"]) / 2 for each in classes]


def test_gmm300_bayes_error_agrees_with_a_fine_grid():
    axis, step = np.linspace(-9, 9, 601, retstep=True)
    densities = gmm300_joint_densities(np.dstack(np.meshgrid(axis, axis)))
    error = mixture_of(named("gmm300")).bayes_error()
    assert error == pytest.approx(np.minimum(*densities).sum() * step**2, abs=5e-5)
    assert round(error, 4) == 0.1204


def test_posteriors_agree_with_scipy():
    points = np.random.default_rng(0).normal(0, 3, (200, 2))
    first, second = gmm300_joint_densities(points)
    posteriors = mixture_of(named("gmm300")).posteriors(points)
    np.testing.assert_allclose(posteriors[:, 0], first / (first + second), atol=1e-12)


def test_posteriors_far_from_every_mean_are_finite():
    posteriors = mixture_of(named("gmm300")).posteriors(np.array([[1e6, -1e6]]))
    assert posteriors.sum() == 1


def test_bayes_error_of_unequal_priors_and_spreads_agrees_with_the_closed_form():
    low, high = np.sort(np.roots([3, 6, -9 - 8 * np.log(14 / 3)]))  # 0.7 N(0, 1) = 0.3 N(3, 4)
    narrow, wide = stats.norm(0, 1), stats.norm(3, 2)
    exact = 0.7 * (narrow.cdf(low) + narrow.sf(high)) + 0.3 * (wide.cdf(high) - wide.cdf(low))
    assert mixture_of(named("gauss2")).bayes_error() == pytest.approx(exact, abs=5e-5)


@pytest.mark.parametrize("size", [1, 3, 7, 32])
def test_bayes_error_with_a_shared_covariance_agrees_with_the_closed_form(read, size):
    rng = np.random.default_rng(size)
    axes = rng.normal(size=(size, size)) + 3 * np.eye(size)
    direction = rng.normal(size=size)
    mean = axes @ (2 * direction / np.linalg.norm(direction))  # at a Mahalanobis distance of 2
    covariance = (axes @ axes.T).tolist()
    first = {"mean": [0] * size, "covariance": covariance}
    mixture = read(pair(first, first | {"mean": mean.tolist()}, noise_features=3))
    assert mixture.bayes_error() == pytest.approx(stats.norm.cdf(-1), abs=5e-4)


def test_draws_have_the_stated_moments(read):
    covariance = [[2, -0.8], [-0.8, 1]]
    spec = pair({"mean": [1, 5], "covariance": covariance}, {"mean": [0, 0], "covariance": [4, 9]})
    x, y = read(spec | {"noise_features": 1}).draw(200_000, np.random.default_rng(0))
    np.testing.assert_allclose(x[y == 0].mean(axis=0), [1, 5, 0], atol=0.02)
    np.testing.assert_allclose(np.cov(x[y == 0, :2].T), covariance, atol=0.03)
    np.testing.assert_allclose(x[y == 1].std(axis=0), [2, 3, 1], atol=0.03)


def test_the_true_posteriors_of_a_rotated_mixture_reach_its_bayes_error():
    mixture = random_mixture(12, 5, 4, rows=100, seed=1, rotate=True)
    x, y = mixture.draw(200_000, np.random.default_rng(0))
    error = np.mean(mixture.posteriors(x).argmax(axis=1) != y)
    assert error == pytest.approx(mixture.bayes_error(), abs=0.003)


def test_separation_lowers_the_bayes_error_and_the_seed_fixes_it():
    errors = [random_mixture(6, 2, 3, 100, 0, separation=s).bayes_error() for s in (1.5, 3, 3, 5)]
    assert 0.5 > errors[0] > errors[1] == errors[2] > errors[3] > 0


@given(st.integers(1, 500), st.integers(2, 9), st.floats(1, 1000), st.integers(0, 99))
def test_each_class_gets_its_share_of_the_rows(rows, classes, imbalance, seed):
    mixture = random_mixture(3, 2, classes, 100, seed, imbalance=imbalance)
    x, y = mixture.draw(rows, np.random.default_rng(seed))
    assert x.shape == (rows, 3)
    assert np.abs(np.bincount(y, minlength=classes) - rows * mixture.priors).max() <= 1 + 1e-9


def test_names_stay_as_typed_and_numbers_are_read_as_people_write_them(read):
    mixture = read(
        """
        train_rows: 1e4
        classes:
          no: {prior: 3, components: [{mean: [0], covariance: 1e-2}]}
          007: {prior: 1, components: [{mean: [1]}]}
        """
    )
    assert (mixture.classes, mixture.train_rows) == (("no", "007"), 10_000)
    np.testing.assert_allclose(mixture.priors, [0.75, 0.25])


ORIGIN = {"mean": [0, 0]}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (pair(ORIGIN, {"mean": [1]}), "same number of features"),
        (pair(ORIGIN, ORIGIN | {"covariance": [1, 2, 3]}), "the mean has 2 numbers"),
        (pair(ORIGIN, ORIGIN | {"covariance": [[1, 0], [0]]}), "the mean has 2 numbers"),
        (pair(ORIGIN, ORIGIN | {"covariance": [[1, 0.5], [0, 1]]}), "symmetric"),
        (pair(ORIGIN, ORIGIN | {"covariance": [[1, 2], [2, 1]]}), r"line \d+.*positive definite"),
        (pair(ORIGIN, ORIGIN | {"covariance": 0}), "positive definite"),
        (pair(ORIGIN, ORIGIN | {"covarience": 1}), "Did you mean 'covariance'"),
        (pair(ORIGIN, ORIGIN | {"weight": -1}), "greater than"),
        (pair(ORIGIN, {"mean": [0, "inf"]}), "finite|less than"),
        (pair(ORIGIN, ORIGIN, train_rows=10**12), "train_rows"),
        (pair(ORIGIN, ORIGIN, noise_features=10**9), "the limit is"),
        (pair(ORIGIN, ORIGIN, random={"features": 2}), "either"),
        ({"train_rows": 10}, "either"),
        ({"classes": {"a": {"components": [ORIGIN]}}}, "at least 2"),
        (
            {"classes": {"a": {"components": [ORIGIN]}, "b": {"prior": 1, "components": [ORIGIN]}}},
            "prior for every class",
        ),
        ({"random": {"features": 2, "informative": 3}}, "informative"),
        ({"random": {"features": 2}, "noise_features": 3}, "noise_features"),
        ({"random": {"features": 2, "classes": 10**9}}, "the limit is"),
        ({"random": {"features": 2000}}, "the limit is"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(read, spec, message):
    with pytest.raises(MbbError, match=message):
        read(spec)
