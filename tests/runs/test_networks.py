"""Runs with no class: fair scores, the expert's tables before and after, and the queries."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import KFold

from bnlearn_clr import CPDFactory, learn_network, load, read_network
from bnlearn_clr._runs.config import load_config
from bnlearn_clr._runs.fits import run_job
from bnlearn_clr._runs.run import plan_run, run
from bnlearn_clr._runs.verdict import verdict
from tests.cpd_factory.experts import assert_same_tables
from tests.runs.support import check_study, read, result_files, run_study
from tests.runs.test_report import Page

pytestmark = pytest.mark.filterwarnings("ignore::bnlearn_clr.FitWarning")

EXPERT = """
node rain { states = ("light" "heavy"); subtype = interval; state_values = (0 30 infinity); }
node river { states = ("low" "high" "over"); }
node flood { states = ("no" "yes"); }
potential (rain) { data = (0.6 0.4); }
potential (river | rain) { data = ((0.7 0.2 0.1) (0.3 0.6 0.1)); }
potential (flood | river) { data = ((0.1 0.9) (0.5 0.5) (0.2 0.8)); }
"""
CONFIG = """\
version: 1
datasets:
  d:
    path: data.csv
models:
  m:
    type: network
    expert: expert.net
    confidence: 12
  free: {type: network, criterion: bdeu}
evaluation:
  folds: 2
queries:
  q: {variable: flood, evidence: {rain: 45}, value_of_information: true}
"""


def storms(n_rows=80, seed=0):
    """Only the first row has the river over, so one fold never sees that."""
    rng = np.random.default_rng(seed)
    rain = rng.integers(0, 50, n_rows)
    high = rng.random(n_rows) < np.where(rain < 30, 0.25, 0.65)
    flood = np.where(rng.random(n_rows) < np.where(high, 0.5, 0.05), "yes", "no")
    river = ["over", *np.where(high, "high", "low")[1:]]
    return pd.DataFrame({"rain": rain, "river": river, "flood": flood})


def write(config=CONFIG, rows=None, expert=EXPERT):
    (storms() if rows is None else rows).to_csv("data.csv", index=False)
    Path("expert.net").write_text(expert, encoding="utf-8")
    Path("study.yaml").write_text(config, encoding="utf-8")


def by_hand(rows, train, confidence):
    """Each row's log-probability, with Dirichlet tables about the expert's."""
    expert, logs = read_network("expert.net"), np.zeros(len(rows))
    rows = rows.assign(rain=np.where(rows["rain"] < 30, "light", "heavy"), none=0)
    for parent, child in [("none", "rain"), ("rain", "river"), ("river", "flood")]:
        prior, seen = expert.table(child), rows.iloc[train]
        for k, row in rows.iterrows():
            said = (
                prior[row[child]].to_numpy()[0]
                if parent == "none"
                else prior.loc[row[parent], row[child]].item()
            )
            alike, worth = seen[seen[parent] == row[parent]], confidence / len(prior)
            logs[k] += np.log(
                ((alike[child] == row[child]).sum() + worth * said) / (len(alike) + worth)
            )
    return logs


def scores_of(model):
    return read(f"predictions/d/{model}").sort_values("row")["log_likelihood"].to_numpy()


def test_scores_and_their_difference_equal_a_count_by_hand(no_report):
    write()
    run_study("models.m.model=table", "queries={}", "exports.models=[]")
    rows, ours = storms(), np.zeros(80)
    for train, test in KFold(2, shuffle=True, random_state=0).split(rows):
        ours[test] = by_hand(rows, train, 12)[test]
    experts = by_hand(rows, [], 1)
    np.testing.assert_allclose(scores_of("m"), ours)
    np.testing.assert_allclose(scores_of("expert-alone"), experts)
    means = read("summary").set_index("model")["log_likelihood"]
    assert list(means.index) == ["m", "free", "expert-alone", "rows-alone", "independent"]
    assert means["m"] == pytest.approx(ours.mean())
    gap = read("differences").set_index("model").loc["expert-alone"]
    paired = stats.ttest_rel(experts, ours).confidence_interval()
    assert tuple(gap[["difference_lower", "difference_upper"]]) == pytest.approx(tuple(paired))


@pytest.mark.parametrize("has_expert", [True, False])
def test_every_fold_of_every_model_is_a_distribution_over_the_same_cells(has_expert):
    write(
        CONFIG
        if has_expert
        else CONFIG.replace("expert: expert.net\n    confidence: 12", "arcs: [rain -> river]")
    )
    datasets, jobs = check_study()
    dataset = datasets["d"]
    for job in (job for job in jobs if job.split):
        seen = job.split.with_bins(dataset)
        rain = [*seen.variables["rain"].edges, 49]
        assert len(rain) == (2 if has_expert else 4)
        levels = [rain, ["low", "high", "over"], ["no", "yes"]]
        cells = pd.MultiIndex.from_product(levels, names=dataset.columns).to_frame(index=False)
        network = job.model.fit(seen, job.split.train, {}, 0)
        assert np.exp(network.log_likelihood(cells)).sum() == pytest.approx(1), job.key
        assert not run_job(job, dataset).warnings


NO_EXPERT = """\
version: 1
datasets: {d: {path: data.csv, levels: {river: [low, high, over]}}}
models: {m: {type: network, arcs: [rain -> river]}, free: {type: network}}
evaluation: {folds: 2}
exports: {models: []}
"""


@pytest.mark.parametrize("evaluation", ["{folds: 2}", "{method: learning-curve, sizes: [3, 40]}"])
def test_a_test_rows_score_does_not_depend_on_the_other_test_rows(evaluation):
    def scores(rows):
        write(NO_EXPERT.replace("{folds: 2}", evaluation), rows)
        datasets, jobs = check_study()
        first = [job for job in jobs if job.split.fold == 1]
        logs = [run_job(job, datasets["d"]).predictions.log_likelihoods[:10] for job in first]
        return np.array(logs), first[0].split.test[10:]

    rows = storms()
    before, others = scores(rows)
    rows.loc[others, "rain"] += 100
    assert before.shape[1] == 10 and (before < 0).all()
    np.testing.assert_array_equal(scores(rows)[0], before)


@pytest.mark.parametrize("blank", [-1, "dry"])
def test_a_fold_scores_as_a_network_fitted_to_its_training_rows_alone(no_report, blank):
    rows = storms().astype({"rain": object})
    rows.loc[::9, "rain"] = blank
    write(NO_EXPERT, rows)
    run_study(f"datasets.d.missing_values={{rain: [{blank!r}]}}")
    factory = CPDFactory(
        levels={"river": ["low", "high", "over"]}, missing_values={"rain": [blank]}
    )
    for train, test in KFold(2, shuffle=True, random_state=0).split(rows):
        network = factory.fit_network(["rain -> river"], rows.iloc[train])
        np.testing.assert_allclose(scores_of("m")[test], network.log_likelihood(rows.iloc[test]))


def test_the_points_of_a_learning_curve_share_the_bins_of_its_smallest_sample():
    write(NO_EXPERT.replace("{folds: 2}", "{method: learning-curve, sizes: [60, 2]}"))
    datasets, jobs = check_study()
    splits = [job.split for job in jobs]
    smallest = next(split for split in splits if split.size == 2)
    halfway = storms()["rain"][smallest.train].mean()
    assert {split.binned["rain"].edges for split in splits} == {(halfway,)}
    assert "gives 'rain' fewer bins" in datasets["d"].warnings[0]
    assert not check_study("evaluation.sizes=[30, 60]")[0]["d"].warnings


@pytest.mark.usefixtures("no_rendering")
def test_saved_networks_tables_and_answers_equal_pythons():
    write(CONFIG.replace("confidence: 12", 'fixed: rain\n    monotone: {river -> flood: "+"}'))
    results = run_study("queries.r={variable: [rain, river], do: {flood: no}, level: 0.5}")
    expert = read_network("expert.net")
    factory = CPDFactory(expert=expert, fixed=["rain"], monotone={"river -> flood": "+"})
    network = factory.fit_network(expert.arcs, storms())
    listed = read("tables/d/m").query("node == 'flood'")
    assert listed["given"].tolist()[::2] == ["river = low", "river = high", "river = over"]
    for column, table in {
        "expert": expert.table("flood"),
        "rows": network.row_counts("flood"),
        "probability": network.table("flood"),
        "upper": network.table_interval("flood")[1],
    }.items():
        np.testing.assert_allclose(listed[column], table.to_numpy().ravel())
    asked = read("queries").query("model == 'm'").set_index("query")
    np.testing.assert_allclose(asked.loc["q", "expert"], expert.query("flood", {"rain": 45}))
    np.testing.assert_allclose(asked.loc["q", "probability"], network.query("flood", {"rain": 45}))
    lower, _ = network.query_interval(["rain", "river"], level=0.5, do={"flood": "no"})
    np.testing.assert_allclose(asked.loc["r", "lower"], lower)
    values = read("value-of-information").query("model == 'm'")["mutual_information"]
    np.testing.assert_allclose(values, network.value_of_information("flood", {"rain": 45}))
    leading = read("sensitivity").query("model == 'm' and query == 'q'").iloc[0]
    cells = network.sensitivity("flood", leading["answer"], {"rain": 45})
    assert leading["derivative"] == pytest.approx(cells["derivative"].abs().max())
    assert {*read("sensitivity")["query"]} == {"q", "r"}
    learned = learn_network(storms(), criterion="bdeu", factory=CPDFactory(bins={"rain": [29.5]}))
    free = load("out/models/d/free.bnc")
    assert free.arcs == learned.arcs and free.states("rain") == ("light", "heavy")

    checks = [finding.text for finding in verdict(results) if finding.status == "check"]
    assert "disagree with the expert on flood" in checks[0] and "sign in flood" in checks[1]
    page = Page()
    assert "'m' beats expert-alone by between" in page.first_screen
    assert f"P({leading['node']} = {leading['state']} | {leading['given']})" in page.texts
    assert {link[1:] for link in page.links if link[0] == "#"} <= {*page.ids}
    for text in ("The rows disagree with the expert.", "The expert's numbers break a sign."):
        assert page.texts.count(text) == 1
    assert page.tags.count("mark") == 3  # the two sides of the fall, and the key to them
    assert "fixed: the expert's table is kept" in page.texts and read("warnings").empty


def test_the_folder_belongs_to_the_experts_numbers_and_its_config_runs_again(no_report, capsys):
    write(CONFIG.replace("  free: {type: network, criterion: bdeu}\n", "").partition("queries")[0])
    run_study()
    before = result_files("out")
    run(*load_config(Path("out/config.yaml")), Path("out"))
    assert "Fits to do: 0 of" in capsys.readouterr().err and result_files("out") == before
    Path("expert.net").write_text(EXPERT.replace("0.6 0.4", "0.5 0.5"))
    with pytest.raises(ValueError, match="holds a run with other data"):
        run_study()


def test_a_row_that_the_expert_rules_out_is_floored_and_flagged(no_report):
    write(expert=EXPERT.replace("0.2 0.1", "0.3 0").replace("0.6 0.1", "0.7 0"))
    results = run_study("queries={}", "exports.models=[]")
    logs = scores_of("expert-alone")
    assert logs[0] == -np.inf and np.isfinite(logs[1:]).all()
    mean = read("summary").set_index("model")["log_likelihood"]["expert-alone"]
    assert mean == pytest.approx((logs[1:].sum() + np.log(1e-6 / 12)) / 80)
    assert read("impossible-rows")["model"].tolist() == ["m", "expert-alone"]
    assert "'expert-alone' gives no chance at all to 1 test row" in verdict(results)[1].text


def test_blanks_as_states_leave_the_experts_numbers_alone():
    rows = storms()
    rows.loc[::4, "river"] = None
    write(
        CONFIG.replace("confidence: 12", "missing: state").replace("bdeu", "bdeu, missing: state"),
        rows,
    )
    datasets, jobs = check_study()
    model = next(job.model for job in jobs if job.model.name == "expert-alone")
    table = model.fit(datasets["d"], slice(None), {}, 0).table("flood")
    np.testing.assert_allclose(table[:3], read_network("expert.net").table("flood"), atol=1e-6)
    assert table["yes"].iloc[3] == pytest.approx((rows["flood"][::4] == "yes").mean(), abs=0.05)


def test_a_grid_trusts_a_good_expert_and_not_a_bad_one(no_report):
    config = CONFIG.replace("confidence: 12", "model: table\n    grid: {confidence: [2, 5000]}")
    for is_good, confidence in [(False, 2), (True, 5000)]:
        write(config)
        if is_good:
            read_network("expert.net").sample(80, random_state=0).to_csv("data.csv", index=False)
        datasets, jobs = check_study()
        assert run_job(jobs[0], datasets["d"]).chosen == {"confidence": confidence}


def test_a_hidden_node_weights_and_a_hold_out_file(no_report):
    rows = storms().drop(columns="river").assign(n=[1, 3] * 40)
    write(CONFIG, rows)
    rows[:20].assign(rain=None).to_csv("test.csv", index=False)
    results = run_study(
        *("datasets.d.test=test.csv", "datasets.d.weight=n", "evaluation={method: holdout}"),
        "queries={q: {variable: river}}",
    )
    assert results.failures.empty
    shares = results.finals[0].outcome.fitted.query("flood")[rows["flood"][:20]]
    mean = np.average(np.log(shares), weights=rows["n"][:20])
    assert read("summary")["log_likelihood"][0] == pytest.approx(mean)
    assert read("queries")["model"].unique().tolist() == ["m"]
    assert read("warnings").query("model == 'free'")["warning"].str.contains("no answer").any()


def test_a_learning_curve_on_a_folder_keeps_users_text_as_text():
    Path("sets").mkdir()
    for seed in range(2):
        rows = storms(30, seed).rename(columns={"flood": "<b>x"}).replace({"yes": "<script>"})
        rows.to_csv(f"sets/{seed}.csv", index=False)
    Path("study.yaml").write_text(
        "version: 1\ndatasets: {d: {path: sets}}\n"
        "models: {m: {type: network, arcs: [river -> <b>x]}}\n"
        "evaluation: {method: learning-curve, sizes: [1, 20]}\n"
        "queries: {<img>: {variable: river, evidence: {<b>x: <script>}}}"
    )
    assert run_study().failures.empty
    page = Page()
    assert not {"script", "img"} & {*page.tags} and "<img> on 1" in page.texts
    assert "<script>" in " ".join(page.texts)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("data.csv", "data.csv\n    target: flood", "line 5, at datasets.d.target: .*Remove it"),
        ("{type: network, criterion: bdeu}", "{}", "line 10, at models.free: Only one of"),
        ("expert.net", "exprt.net", "line 8, at models.m.expert: .*relative to the config"),
        ("expert.net", "data.csv", "line 8, at models.m.expert: Cannot read"),
        ("expert.net", "{rain: 1}", "line 8, at models.m.expert: Give the path"),
        ("confidence: 12", "confidense: 12", "line 9, .*mean 'confidence'"),
        ("confidence: 12", "confidence: -1", "line 9, at models.m.confidence: "),
        ("confidence: 12", "fixed: [rivr]", "line 9, at models.m.fixed: .*mean 'river'"),
        ("confidence: 12", "max_parents: 1", "at models.m.max_parents: .*arcs: learned"),
        ("confidence: 12", "arcs: expert.net", "at models.m.arcs: Give a list"),
        ("confidence: 12", "arcs: [rain -> rivr]", "at models.m: .*in arcs. Did you mean 'river'"),
        ("confidence: 12", "structure: []", "calls this arcs"),
        ("confidence: 12", "bins: {rain: [9]}", "at models.m.bins: .*to the data set"),
        ("confidence: 12", "levels: {flood: [no, yes]}", "models.m.levels.flood: .*hidden"),
        ("confidence: 12", "missing: state", "at models.free.missing: "),
        ("confidence: 12", "grid: {arcs: [[]]}", "at models.m.grid.arcs: "),
        (
            "confidence: 12",
            "monotone: {rain -> flood: +}",
            "at models.m.monotone.rain -> flood: .*lacks",
        ),
        (
            "data.csv",
            "data.csv\n    monotone: {rain: +}",
            "line 5, at datasets.d.monotone.rain: .*on arcs only",
        ),
        (
            "data.csv",
            "data.csv\n    monotone: {flood -> rain: +}",
            "line 5, .*'m' with other signs",
        ),
        ("criterion: bdeu", "criterion: cll", "line 10, at models.free.criterion: "),
        ("criterion: bdeu", "expert: other.net", "at models.free.expert: Another expert .*'rain'"),
        ("folds: 2", "method: stratified", "line 12, at evaluation.method: .*Use kfold"),
        ("folds: 2", "metrics: [error]", "at evaluation.metrics: .*Use log_likelihood"),
        ("folds: 2", "folds: 2\nexports: {formats: sql}", "at exports.formats"),
        ("variable: flood", "variable: flod", "line 14, at queries.q: .*mean 'flood'"),
        ("variable: flood", "variables: flood", "at queries.q.variables: .*mean 'variable'"),
        ("variable: flood", "variable: [flood, river]", "at queries.q: .*one node"),
        ("rain: 45", "river: hihg", "at queries.q: .*mean 'high'"),
    ],
)
def test_mistakes(old, new, message):
    write(CONFIG.replace(old, new, 1))
    Path("other.net").write_text(EXPERT.replace("30", "20"))
    with pytest.raises(ValueError, match=f"^study.yaml.*{message}"):
        run_study()
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "change",
    [
        ("", ""),
        ("confidence: 12", "confidence: 12\n    arcs: [Rain -> river, river -> flood]"),
        ("criterion: bdeu", "arcs: [rain -> flood]"),
        ("data.csv", "data.csv\n    missing_values: {Rain: [7]}\n    monotone: {Rain -> river: +}"),
    ],
)
def test_a_column_is_matched_to_its_node_whatever_its_case(tmp_path, monkeypatch, change):
    monkeypatch.chdir(tmp_path)
    fitted, config = [], CONFIG.replace(*change)
    for name in ("rain", "Rain"):
        write(config.replace("Rain", name), storms().rename(columns={"rain": name}))
        datasets, jobs = plan_run(load_config(Path("study.yaml"), [])[0], Path())
        models = {job.model.name: job.model for job in jobs}.values()
        fitted.append([model.fit(datasets["d"], slice(None), {}, 0) for model in models])
    assert "Read the column 'Rain' as 'rain'" in datasets["d"].warnings[0]
    for first, second in zip(*fitted, strict=True):
        assert_same_tables(first, second)
