import numpy as np
import pytest
from harness import loans
from scipy.stats import chi2_contingency

from mbbcli.model.drift import FALSE_ALARMS, differ_clearly


@pytest.fixture
def notices(mbb, trained):
    def of(table):
        return mbb("predict", trained("mlp"), "-", input=table.to_csv(index=False)).stderr

    return of


def test_each_changed_column_is_named_and_no_other(notices):
    table = loans(1000, 1)
    said = notices(table.assign(debt=np.nan, income=1.5 * table["income"], home="Own"))
    assert said.count("has shifted") == 3
    assert all(words in said for words in ("'debt' has", "100% of its cells are blank"))
    assert all(words in said for words in ("'income' has", "100% of its cells are 'Own'"))


@pytest.mark.parametrize("rows", [100, 300, 5000])
def test_rows_like_the_training_rows_raise_no_alarm(notices, rows):
    assert "shifted" not in notices(loans(rows, rows))


def test_a_few_rows_raise_no_alarm(notices):
    assert "shifted" not in notices(loans(5, 1).assign(home="Own", debt=np.nan))


def test_the_test_of_chance_is_nearly_scipys():
    rng = np.random.default_rng(0)
    for tilt in np.linspace(0, 0.4, 40):
        shares = 1 + tilt * np.linspace(-1, 1, 8)
        counts = rng.multinomial(3000, [np.ones(8) / 8, shares / 8])
        chance = chi2_contingency(counts).pvalue / FALSE_ALARMS
        assert differ_clearly(*counts, columns=1) == (chance < 1) or 0.2 < chance < 1


def test_categories_that_training_pooled_are_news_only_if_they_rise(mbb, tmp_path):
    def table(seed, share):
        rows = loans(400, seed)[["age", "town", "loan"]]
        rare = [f"{seed}-{n}" for n in range(400)]
        return rows.assign(town=rows["town"].mask(rows.index < 400 * share, rare)).to_csv(
            index=False
        )

    flags = ["--model", "plug-in", "--estimator", "neighbours", "--out", tmp_path / "m"]
    mbb("train", "-", *flags, input=table(0, 0.2))
    assert "unseen" not in mbb("predict", tmp_path / "m", "-", input=table(1, 0.2)).stderr
    assert "unseen or rare" in mbb("predict", tmp_path / "m", "-", input=table(1, 0.7)).stderr
