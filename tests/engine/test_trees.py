from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mbbcli.engine.posteriors.booster import Trees, lightgbm

ROUNDS = 55


@pytest.fixture(scope="module", params=[2, 3], ids=["two classes", "three classes"])
def boosted(request):
    """Rows, and a booster that has more rounds than are kept."""
    rng, classes = np.random.default_rng(0), request.param
    x = rng.normal(size=(600, 4))
    y = (3 * x[:, :classes] + rng.gumbel(size=(len(x), classes))).argmax(axis=1)
    task = {"objective": "multiclass", "num_class": 3} if classes == 3 else {"objective": "binary"}
    parameters = task | {"num_leaves": 6, "learning_rate": 0.3, "num_threads": 1, "verbosity": -1}
    return x, lightgbm().train(parameters, lightgbm().Dataset(x, y), ROUNDS + 10)


def test_stages_add_up_to_lightgbms_own_probabilities(boosted):
    x, booster = boosted
    trees, theirs = Trees.of(booster, ROUNDS), booster.predict(x, num_iteration=ROUNDS)
    assert trees.text.tobytes().count(0) >= 2
    theirs = theirs.reshape(len(x), -1)
    np.testing.assert_allclose(trees(x)[:, -theirs.shape[1] :], theirs, atol=1e-12)


def test_only_clear_rows_are_spared_stages(boosted):
    x, booster = boosted
    trees = Trees.of(booster, ROUNDS)
    whole, hasty = trees(x), trees(x, clear=3)
    spared = (whole != hasty).any(axis=1)
    second, best = np.sort(hasty[spared], axis=1)[:, -2:].T
    assert 0 < spared.sum() < len(x)
    assert (np.log(best / second) >= 3).all()


def test_threads_may_ask_at_once(boosted):
    x, booster = boosted
    trees = Trees.of(booster, ROUNDS)
    with ThreadPoolExecutor(4) as pool:
        for answer in pool.map(trees, [x] * 20):
            np.testing.assert_array_equal(answer, trees(x))
