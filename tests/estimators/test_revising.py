"""`recalibrate`, `with_effect` and `history_`, as a user sees them."""

import pickle
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logit
from sklearn.base import clone
from sklearn.metrics import log_loss
from statsmodels.miscmodels.ordinal_model import OrderedModel

from bnlearn_clr import BNCClassifier, CLRClassifier, DataWarning, FitWarning, check_monotone, load
from tests.problems import pgmpy_posteriors, random_problem, worst_fall_under_blanks

SAVED = Path(__file__).parents[1] / "network/saved"
SIGNS = {"age": "+", "dose": "-"}
MODELS = {
    "default": (BNCClassifier(monotone=SIGNS), 2),
    "default, no signs": (BNCClassifier(), 2),
    "default, class prior": (BNCClassifier(monotone=SIGNS, class_prior=[0.8, 0.2]), 2),
    "default, three classes": (BNCClassifier(monotone=SIGNS, max_parents=3), 3),
    "default, one table": (BNCClassifier(monotone=SIGNS, bins={"age": [-1, 0, 1]}), 3),
    "scorecard": (BNCClassifier.from_preset("scorecard", monotone=SIGNS), 2),
    "signed elr": (BNCClassifier.from_preset("tan-elr", monotone=SIGNS), 2),
    "clr": (CLRClassifier(monotone=SIGNS), 2),
    "clr, class prior": (CLRClassifier(monotone=SIGNS, class_prior=[0.8, 0.2]), 2),
    "clr, interaction": (CLRClassifier(monotone=SIGNS, interactions={("age", "dose"): "+"}), 2),
    "clr, ordinal": (CLRClassifier(monotone=SIGNS, model="m2"), 3),
    "clr, ordinal, class prior": (CLRClassifier(monotone=SIGNS, class_prior=[0.5, 0.3, 0.2]), 3),
    "clr, softmax": (CLRClassifier(monotone=SIGNS, model="m1-ordered"), 3),
    "clr, softmax of two": (CLRClassifier(model="m1", class_prior=[0.7, 0.3]), 2),
    "clr, table": (CLRClassifier(model="table", bins={"age": [0]}), 2),
}
every_model = pytest.mark.parametrize("name", MODELS)
both = pytest.mark.parametrize("name", ["default", "clr"])


def patients(n_rows, seed, n_classes=2, intercept=0.0, slope=1.0):
    """The columns share a cause, and age counts for more in smokers."""
    rng = np.random.default_rng(seed)
    frailty, *noise = rng.normal(size=(5, n_rows))
    X = pd.DataFrame(
        {
            "age": (frailty + noise[0]) / 1.4,
            "dose": np.digitize(noise[1] - frailty, [-0.7, 0.7]),
            "smoker": (frailty + noise[2] > 0).astype(int),
            "ward": np.array(["east", "north", "south"])[np.digitize(frailty + noise[3], [-1, 1])],
        }
    )
    score = X["age"] * (0.6 + 1.2 * X["smoker"]) - 0.6 * (X["dose"] - 1) + (X["ward"] == "south")
    score = intercept + slope * score + rng.logistic(size=n_rows)
    return X, pd.Series(np.digitize(score, [0.5] if n_classes == 2 else [-0.5, 1.5]), name="y")


def blanked(X, rate):
    return X.mask(np.random.default_rng(0).random(X.shape) < rate)


@cache
def fitted(name):
    model, n_classes = MODELS[name]
    with warnings.catch_warnings(action="ignore"):
        return model.fit(*patients(1500, 0, n_classes))


def site(name, n_rows=3000, **shift):
    return patients(n_rows, 1, MODELS[name][1], **({"intercept": -1.0, "slope": 0.6} | shift))


def effect(model, term):
    effects = model.effects()
    keys = ["state", "class"] if "class" in effects else "state"
    return effects[effects["term"] == term].set_index(keys)["effect"]


def edit(model):
    """New effects of `ward`: those of east, for south."""
    east = effect(model, "ward")["east"]
    return {"south": east if np.ndim(east) == 0 else east.to_dict()}


@cache
def revised(name):
    X, y = site(name)
    model = fitted(name).recalibrate(blanked(X, 0.1), y)
    return model.with_effect("ward", edit(model)).recalibrate(X[:200], y[:200])


def log_odds(model, X):
    return logit(model.predict_proba(X)[:, 1])


def width(model, X):
    lower, upper = model.predict_interval(X)
    return logit(upper[:, 1]) - logit(lower[:, 1])


def test_a_model_as_fitted_has_no_history():
    history = fitted("clr").history_
    assert history.empty and list(history) == ["revision", "detail"]


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name][1] == 2])
def test_the_line_is_that_of_statsmodels(name):
    model, (X, y) = fitted(name), site(name)
    old = log_odds(model, X)
    line = sm.GLM(y, sm.add_constant(old), sm.families.Binomial()).fit()
    slope, intercept = np.polyfit(old, new := log_odds(model.recalibrate(X, y), X), 1)
    np.testing.assert_allclose(new, intercept + slope * old, atol=1e-9)
    assert 0 < slope - line.params.iloc[1] < 0.01 and abs(intercept - line.params.iloc[0]) < 0.02
    shift = sm.GLM(y, np.ones(len(y)), sm.families.Binomial(), offset=old).fit().params.iloc[0]
    new = log_odds(model.recalibrate(X, y, slope=False), X)
    np.testing.assert_allclose(new, old + shift, atol=1e-6)


def test_ordinal_curves_are_those_of_statsmodels():
    X, y = patients(1500, 0, 3)
    model = CLRClassifier(monotone=SIGNS, class_prior=(np.bincount(y) + 1) / (len(y) + 3))
    model.fit(X[[*SIGNS]], y)  # a class prior makes the curves parallel
    X, y = site("clr, ordinal")
    X = X[[*SIGNS]]
    old = logit(model.predict_proba(X)[:, 0])
    expected = OrderedModel(y, old[:, None], distr="logit").fit(method="bfgs", disp=False).predict()
    np.testing.assert_allclose(model.recalibrate(X, y).predict_proba(X), expected, atol=0.005)


@every_model
@pytest.mark.parametrize("rate", [0, 0.4])
def test_the_mean_risk_is_what_was_observed_also_with_blanks(name, rate):
    X, y = site(name)
    X = blanked(X, rate)
    risks = fitted(name).recalibrate(X, y).predict_proba(X)
    np.testing.assert_allclose(risks.mean(axis=0), np.bincount(y) / len(y), atol=0.006)


@pytest.mark.parametrize("name", ["default", "default, no signs", "default, one table"])
@pytest.mark.parametrize("slope", [0.4, 1.5])
def test_rows_with_blanks_stay_calibrated(name, slope):
    X, y = site(name, 10_000, intercept=-1.5, slope=slope)
    risks = fitted(name).recalibrate(X, y).predict_proba(blanked(X, 0.5))
    np.testing.assert_allclose(risks.mean(axis=0), np.bincount(y) / len(y), atol=0.015)
    refit = clone(fitted(name)).fit(*patients(1500, 2, MODELS[name][1], -1.5, slope))
    assert log_loss(y, risks) < log_loss(y, refit.predict_proba(blanked(X, 0.5))) + 0.005


@both
def test_the_slope_is_shrunk_on_few_rows_and_stays_positive(name):
    model, (X, y) = fitted(name), site(name, slope=0.3)
    old = log_odds(model, X)
    free = sm.Logit(y[:40], sm.add_constant(old[:40])).fit(disp=False).params.iloc[1]
    assert free + 0.05 < np.polyfit(old, log_odds(model.recalibrate(X[:40], y[:40]), X), 1)[0] < 1
    with pytest.warns(FitWarning, match="wrong way round"):
        backwards = model.recalibrate(X, 1 - y)
    assert np.polyfit(old, log_odds(backwards, X), 1)[0] > 0
    assert worst_fall_under_blanks(backwards, X, SIGNS) < 1e-9
    assert np.isfinite(width(model.recalibrate(X[:50], 1 * (old[:50] > 0)), X[:50])).all()


@both
@pytest.mark.parametrize("again", [False, True])
def test_intervals_add_the_doubt_that_statsmodels_finds(name, again):
    model, (X, y) = fitted(name), site(name, 400, slope=1)
    if again:
        model = model.recalibrate(*patients(150, 2, intercept=2))
    old, new = log_odds(model, X), model.recalibrate(X, y)
    line = sm.GLM(y, sm.add_constant(old), sm.families.Binomial()).fit()
    errors = line.get_prediction(which="linear").se
    expected = np.hypot(line.params.iloc[1] * width(model, X), 2 * 1.645 * errors)
    assert np.abs(width(new, X) / expected - 1).mean() < 0.06


@both
def test_the_intervals_of_effects_add_the_doubt_in_the_slope(name):
    model, (X, y) = fitted(name), site(name, 600, slope=1)
    line = sm.Logit(y, sm.add_constant(log_odds(model, X))).fit(disp=False)
    old, new = (own.effects().query("term == 'age'") for own in (model, model.recalibrate(X, y)))
    scaled = line.params.iloc[1] * (old["upper"] - old["effect"])
    expected = np.hypot(scaled, 1.645 * line.bse.iloc[1] * old["effect"])
    np.testing.assert_allclose(new["upper"] - new["effect"], expected, rtol=0.1)


def test_a_recalibration_that_would_break_a_sign_is_refused():
    X, y = random_problem(1, 400, 4, 3)
    model = CLRClassifier(model="monotone-table", monotone={"a": "+", "b": "-"}).fit(X, y)
    with pytest.raises(ValueError, match="would break the sign"):
        model.recalibrate(X, y.where(y.index % 3 > 0, 0))


@both
def test_weights_count_as_rows(name):
    X, y = site(name, 200)
    weights = np.random.default_rng(0).integers(3, size=len(y))
    model, rows = fitted(name), np.arange(len(y)).repeat(weights)
    with warnings.catch_warnings(action="ignore"):
        weighted = model.recalibrate(X, y, sample_weight=weights)
        repeated = model.recalibrate(X.iloc[rows], y.iloc[rows])
    np.testing.assert_allclose(
        weighted.predict_interval(X), repeated.predict_interval(X), atol=1e-3
    )
    with pytest.warns(DataWarning, match="taken as relative"):
        shares = model.recalibrate(X, y, sample_weight=np.full(len(y), 1e-3))
    np.testing.assert_allclose(shares.predict_proba(X), model.recalibrate(X, y).predict_proba(X))


@pytest.mark.parametrize("name", ["default, three classes", "clr, ordinal", "clr, softmax"])
@pytest.mark.parametrize("absent", [0, 1, 2])
def test_a_class_that_no_row_shows_stays_possible(name, absent):
    X, y = site(name, 300)
    with pytest.warns(DataWarning, match=rf"No row is of the class\(es\) {absent}"):
        model = fitted(name).recalibrate(X[y != absent], y[y != absent])
    assert 1e-4 < model.predict_proba(X)[:, absent].mean() < 0.3
    assert np.isfinite(model.predict_interval(X[:5])).all()


@every_model
def test_effects_show_what_was_given_and_nothing_else_moves(name):
    model = fitted(name)
    before, after = model.effects(), (new := model.with_effect("ward", edit(model))).effects()
    given = (before["term"] == "ward") & (before["state"] == "south")
    expected = before["effect"].copy()
    expected[given] = np.array(effect(model, "ward")["east"])
    np.testing.assert_allclose(after["effect"], expected, atol=1e-9)
    np.testing.assert_allclose(
        after["upper"] - expected, before["upper"] - before["effect"], atol=1e-8
    )
    X = site(name, 100)[0].query("ward != 'south'")
    np.testing.assert_allclose(new.predict_proba(X), model.predict_proba(X), atol=1e-9)


@both
def test_a_column_can_be_flattened_and_is_then_scaled_like_the_rest(name):
    model, (X, y) = fitted(name), site(name)
    flat = model.with_effect("ward", dict.fromkeys(["east", "north", "south"], 0.5))
    np.testing.assert_allclose(effect(flat, "ward"), 0.5)
    np.testing.assert_allclose(flat.explain(X, by="term").sum(axis=1), log_odds(flat, X))
    slope = np.polyfit(log_odds(flat, X), log_odds(new := flat.recalibrate(X, y), X), 1)[0]
    np.testing.assert_allclose(effect(new, "ward"), 0.5 * slope)
    assert np.isfinite(
        model.with_effect("ward", {"east": 50, "north": -50}).predict_proba(blanked(X, 0.5))
    ).all()


@pytest.mark.parametrize("name", [name for name in MODELS if "default" in name])
def test_a_revision_that_changes_nothing_leaves_the_answers_under_blanks(name):
    model, X = fitted(name), blanked(site(name, 200)[0], 0.5)
    east = effect(model, "ward")["east"]
    same = model.with_effect("ward", {"east": east if np.ndim(east) == 0 else east.to_dict()})
    np.testing.assert_allclose(same.predict_proba(X), model.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name][0].monotone])
def test_signs_hold_under_blanks_and_cannot_be_broken(name):
    model, X = revised(name), site(name)[0]
    assert worst_fall_under_blanks(model, X, SIGNS) < 1e-9
    assert len(check_monotone(model, SIGNS)) == 0
    dose = effect(model, "dose")
    swapped = {0: dose[2], 2: dose[0]}
    with pytest.raises(ValueError, match="break the sign of 'dose'"):
        model.with_effect("dose", swapped)


@pytest.mark.parametrize("name", ["default", "default, three classes", "clr, interaction"])
def test_a_signed_effect_can_be_flattened_only_as_far_as_its_interactions_allow(name):
    model, X = fitted(name), site(name)[0]
    assert model.effects()["term"].str.contains(r"age \*").any()
    age, allowed = effect(model, "age"), []
    for scale in (2, 0.98, 0.9, 0.5, 0.05):
        values = {state: scale * age[state] for state in age.index.get_level_values(0)}
        try:
            allowed.append(model.with_effect("age", values))
        except ValueError as error:
            assert "counting its interactions" in str(error)
    assert 0 < len(allowed) < 5
    assert worst_fall_under_blanks(allowed[-1], X, SIGNS) < 1e-9


@pytest.mark.parametrize("cuts", [[4.5], [3.5, 5.5]])
def test_one_table_over_the_strongest_signed_columns_follows_a_revision(cuts):
    def rows(seed, shift, noise):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.integers(2, size=(1500, 20))).add_prefix("x")
        score = X.iloc[:, :9].sum(axis=1) + X["x12"] * (X["x13"] - 0.5) / 2
        return X, pd.Series(np.digitize(score + shift + noise * rng.logistic(size=1500), cuts))

    signs = {f"x{j}": "+" for j in (*range(10), 12)}
    model, (X, y) = BNCClassifier(monotone=signs).fit(*rows(0, 0, 0.2)), rows(1, -0.7, 0.5)
    assert max(map(len, model.network_._net.factors)) >= 6
    new, some = model.recalibrate(X, y), blanked(X, 0.5)
    refit = BNCClassifier(monotone=signs).fit(*rows(2, -0.7, 0.5))
    assert log_loss(y, new.predict_proba(some)) < log_loss(y, refit.predict_proba(some)) + 0.01
    same = model.with_effect("x0", {0: effect(model, "x0")[0]})
    assert np.abs(same.predict_proba(some) - model.predict_proba(some)).mean() < 0.01
    for own in new, new.with_effect("x0", {0: 0, 1: 0}), new.recalibrate(some, y):
        assert worst_fall_under_blanks(own, X, signs) < 1e-9


def test_a_flat_step_keeps_its_sign_under_blanks():
    X, y = patients(1500, 0)
    model = BNCClassifier(monotone=SIGNS, interactions={}).fit(X, y)
    age = effect(model, "age")
    capped = model.with_effect("age", age.clip(upper=0.2)).with_effect("dose", {0: 0, 1: 0, 2: 0})
    assert worst_fall_under_blanks(capped, X, SIGNS) < 1e-9
    risks = capped.predict_proba(blanked(X, 0.5))[:, 1]
    assert abs(risks.mean() - capped.predict_proba(X)[:, 1].mean()) < 0.02


@every_model
def test_a_revised_model_is_saved_and_exported_whole(name, tmp_path):
    model, X = revised(name), blanked(site(name, 12)[0], 0.2)
    assert list(model.history_["revision"]) == ["recalibrate", "with_effect", "recalibrate"]
    assert "3,000 rows" in model.history_["detail"][0] and "south" in model.history_["detail"][1]
    np.testing.assert_allclose(pgmpy_posteriors(model, X), model.predict_proba(X), atol=1e-9)
    model.save(tmp_path / "model.bnc")
    for again in load(tmp_path / "model.bnc"), pickle.loads(pickle.dumps(model)):
        pd.testing.assert_frame_equal(again.history_, model.history_)
        pd.testing.assert_frame_equal(again.effects(), model.effects(), atol=1e-9)
        np.testing.assert_allclose(again.predict_interval(X), model.predict_interval(X), atol=1e-9)


@both
def test_the_original_is_left_alone_and_a_new_fit_has_no_history(name, tmp_path):
    model, (X, y) = pickle.loads(pickle.dumps(fitted(name))), site(name, 300)
    model.save(tmp_path / "before")
    new = model.recalibrate(X, y).with_effect("ward", {"east": 0})
    model.save(tmp_path / "after")
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()
    again = load(tmp_path / "before").recalibrate(X, y).with_effect("ward", {"east": 0})
    np.testing.assert_allclose(again.predict_interval(X), new.predict_interval(X), atol=1e-6)
    assert new.fit(X, y).history_.empty and model.history_.empty


@pytest.mark.parametrize("name", ["clr", "clr, ordinal", "clr, table"])
def test_the_network_knows_of_the_revision(name, tmp_path):
    X, y = site(name, 50)
    revised(name).network_.save(tmp_path / "network")
    network = load(tmp_path / "network")
    with pytest.raises(ValueError, match="would undo the revision"):
        network.update(X.assign(y=y))
    lower, upper = (logit(end.iloc[:, 0]) for end in network.table_interval("y"))
    middle = logit(network.table("y").iloc[:, 0])
    assert np.median(np.abs((lower + upper) / 2 - middle) / (upper - lower)) < 0.15
    ends = network.query_interval("y", X.iloc[0].to_dict())
    np.testing.assert_allclose(ends, np.squeeze(revised(name).predict_interval(X[:1])), atol=1e-3)


def test_a_column_that_was_not_chosen_has_no_effect_and_is_not_needed():
    X, y = patients(500, 0)
    model = BNCClassifier(max_columns=2).fit(X.assign(noise=X.index % 2), y)
    assert len(model.recalibrate(X, y).history_) == 1
    with pytest.raises(ValueError, match="no effect of 'noise'"):
        model.with_effect("noise", {0: 1})


def test_coefficients_keep_their_reference_level():
    model = fitted("clr")
    new = model.with_effect("ward", {"east": -1, "north": 0, "south": 1})
    is_reference = (model.coef_ == 0).all(axis=1)
    assert (new.coef_[is_reference] == 0).all(axis=None)
    np.testing.assert_allclose(np.diff(new.coef_.loc["ward"], axis=0), 1)


@pytest.mark.parametrize(
    "file", ["v1-default", "v1-clr", "v2-default", "v2-clr", "v2-patients-default", "v3-hidden"]
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_older_files_can_be_revised(file, tmp_path):
    model = load(SAVED / f"{file}.model")
    X = model.network_.sample(2000, random_state=0).astype(object)[[*model._columns]]
    expected = model.predict_proba(X)  # as weights, so that the line is the identity
    rows, y = X.loc[X.index.repeat(expected.shape[1])], np.tile(model.classes_, len(X))
    model.recalibrate(rows, y, slope=False, sample_weight=expected.ravel()).save(tmp_path / "new")
    new = load(tmp_path / "new")
    for some in X, blanked(X, 0.4):
        assert np.abs(new.predict_proba(some) - model.predict_proba(some)).mean() < 0.02
    old_effects, new_effects = model.effects()[1:], new.effects()[1:]
    np.testing.assert_allclose(new_effects["effect"], old_effects["effect"], atol=1e-8)
    assert new_effects["lower"].isna().all() == (file == "v1-default")


@pytest.mark.parametrize("preset", ["nb", "tan", "nb-elr"])
def test_counted_tables_say_why_not(preset):
    X, y = patients(200, 0)
    model = BNCClassifier.from_preset(preset).fit(X, y)
    with pytest.raises(ValueError, match="cannot be revised, because"):
        model.recalibrate(X, y)
    with pytest.raises(ValueError, match="cannot be revised, because"):
        model.with_effect("ward", {"east": 0})


@pytest.mark.parametrize(
    ("name", "column", "values", "message"),
    [
        ("clr", "wards", {"east": 0}, "Did you mean 'ward'"),
        ("clr", "y", {0: 0}, "no effect of 'y'"),
        ("clr", "ward", {"west": 0}, "'west', but ward has the states"),
        ("clr", "ward", {}, "names nothing"),
        ("clr", "ward", [0, 1, 2], "dict by state"),
        ("clr", "ward", {"east": np.nan}, "log-odds from"),
        ("clr", "ward", {"east": "1"}, "log-odds from"),
        ("clr", "dose", {0: 1, "0": 2}, "twice"),
        ("default, three classes", "ward", {"east": 1}, "add up to 0"),
        ("clr, ordinal", "ward", {"east": {1: -5, 2: 5}}, "would cross"),
    ],
)
def test_unsound_values_are_refused(name, column, values, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fitted(name).with_effect(column, values)


def test_unsound_rows_are_refused_and_spare_ones_dropped():
    model, (X, y) = fitted("clr"), site("clr", 100)
    for arguments, message in [
        ((X, y * 0), "has only 0"),
        ((X[:0], y[:0]), "has none"),
        ((X, y * 2), "holds 2"),
        ((X, y[1:]), "inconsistent"),
        ((X.drop(columns="age"), y), "lack the model's column"),
        ((X, y, "yes"), "True or False"),
        ((X, y, True, -np.ones(100)), "sample_weight"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            model.recalibrate(*arguments)
    with pytest.warns(DataWarning, match="10 row.* no class"):
        new = model.recalibrate(X.assign(id=X.index).iloc[:, ::-1], y.mask(y.index < 10))
    expected = model.recalibrate(X[10:], y[10:])
    np.testing.assert_allclose(new.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("name", ["default", "default, three classes", "clr, ordinal"])
def test_an_edited_series_of_effects_is_listed_by_what_changed(name):
    model = fitted(name)
    values = effect(model, "ward").copy()
    assert model.with_effect("ward", values).history_["detail"][0] == "ward: no change."
    values["south"] = np.asarray(values["east"])
    new = model.with_effect("ward", values)
    np.testing.assert_allclose(effect(new, "ward"), values, atol=1e-9)
    assert new.history_["detail"][0].startswith("ward: south from")
    assert ";" not in new.history_["detail"][0]


def test_the_history_tells_rows_from_their_worth():
    X, y = site("clr", 200)
    model = clone(fitted("clr")).set_params(weighting="relative").fit(X, y)
    detail = model.recalibrate(X, y, sample_weight=[1, 3] * 100).history_["detail"][0]
    assert detail.startswith("On 200 rows, counted as 160:")


def test_a_broken_falling_sign_is_told_from_the_lower_state():
    with pytest.raises(ValueError, match="from 1 to 2, the log-odds would rise"):
        fitted("clr").with_effect("dose", {2: 3.0})
