"""The default preset of `LDSClassifier`. Tables have at most 256 rows, to share compilations."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.datasets import load_wine, make_moons
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import gnf_jax as gj
from gnf_jax.estimators.labelling import experts, verdict

X, Y = load_wine(return_X_y=True)
SOME = np.where(np.arange(len(Y)) % 6 == 0, Y, -1)
QUICK = gj.LDSClassifier(verdict=False)


def accuracy(features, truth, labels, graph=None, **settings):
    model = clone(QUICK).set_params(**settings).fit(features, labels, graph)
    return np.mean((model.transduction_ == truth)[labels < 0])


def planted(truth, within, between, seed=0):
    chances = np.where(truth[:, None] == truth, within, between)
    return np.triu(np.random.default_rng(seed).random(chances.shape) < chances, 1)


@pytest.fixture(scope="module")
def fitted():
    table = pd.DataFrame(X).add_prefix("x").set_axis([f"wine {i}" for i in range(len(X))])
    return gj.LDSClassifier().fit(table, SOME)


def test_it_passes_scikit_learns_checks():
    exempt = {"check_classifiers_classes": "it uses -1 as a class, where -1 marks unlabelled rows"}
    results = check_estimator(clone(QUICK), expected_failed_checks=exempt, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


def test_learning_the_graph_sees_through_noise_columns():
    noisy = np.c_[X, np.random.default_rng(0).normal(size=(len(X), 30))]
    model = clone(QUICK).fit(noisy, SOME)

    def purity(graph):
        return graph.toarray()[Y[:, None] == Y].sum() / graph.sum()

    assert purity(model.graph_) > purity(model.start_graph_) + 0.08
    assert np.mean(model.transduction_ == Y) > 0.93


def test_two_labels_in_a_class_follow_curved_clusters():
    points, truth = make_moons(250, noise=0.05, random_state=0)
    labels = np.full(250, -1)
    for kind in (0, 1):
        labels[np.flatnonzero(truth == kind)[:2]] = kind
    assert accuracy(points, truth, labels) > 0.95


@pytest.mark.parametrize("shown", [(5, 5), (38, 2), (10, 1)])
def test_a_rare_class_is_found_whatever_its_share_of_the_labels(shown):
    truth = np.repeat([0, 1], [235, 15])
    points = np.random.default_rng(0).normal(size=(250, 4)) + 3 * truth[:, None]
    labels = np.full(250, -1)
    labels[: shown[0]], labels[-shown[1] :] = 0, 1
    predicted = clone(QUICK).fit(points, labels).transduction_
    assert min(np.mean(predicted[truth == kind] == kind) for kind in (0, 1)) > 0.85


@pytest.mark.parametrize(("within", "between"), [(0.05, 0.05), (0, 0.05), (0.01, 0.01)])
def test_a_misleading_graph_is_no_worse_than_none(within, between):
    misled = accuracy(X, Y, SOME, planted(Y, within, between))
    assert misled >= accuracy(X, Y, SOME) - 0.015


def test_a_good_graph_carries_useless_features():
    noise = np.random.default_rng(0).normal(size=(len(Y), 13))
    assert accuracy(noise, Y, SOME, planted(Y, 0.15, 0.005)) > 0.95


def test_words_give_the_same_labels_in_any_container():
    rng = np.random.default_rng(0)
    words = rng.poisson(np.where(np.arange(200) % 3 == Y[:, None], 0.2, 0.03))
    dense, sparse = (clone(QUICK).fit(x, SOME) for x in (words, scipy.sparse.coo_array(words)))
    np.testing.assert_allclose(dense.label_distributions_, sparse.label_distributions_, atol=1e-5)
    assert np.mean(dense.transduction_ == Y) > 0.95
    assert dense.score(words, Y) > 0.95


def test_empty_documents_are_not_everyones_neighbours():
    words = np.random.default_rng(0).poisson(
        np.where(np.arange(900) % 3 == Y[:, None], 0.03, 0.003)
    )
    words[:12] = 0
    graph = clone(QUICK).fit(words, SOME).start_graph_
    assert graph[:12, 12:].sum() < 0.01 * graph.sum()


def test_identical_rows_and_a_frozen_graph():
    model = clone(QUICK).set_params(learn_graph=False).fit(np.eye(3)[Y], SOME)
    assert (model.transduction_ == Y).all()
    assert model.predict(np.eye(3)).tolist() == [0, 1, 2]
    assert ((model.graph_ != 0) != (model.start_graph_ != 0)).nnz == 0
    np.testing.assert_allclose(model.graph_.data, model.start_graph_.data, rtol=1e-5)


def test_units_change_nothing_and_a_refit_compiles_nothing(fitted, compilations):
    again = clone(QUICK).fit(X * 2.0 ** np.arange(13) + 64, SOME)
    np.testing.assert_allclose(again.label_distributions_, fitted.label_distributions_, atol=0.02)
    assert not compilations


def test_the_log_names_each_search_for_neighbours_and_claims_no_compiling(capsys):
    clone(QUICK).set_params(verbose=True).fit(X, SOME)
    log = capsys.readouterr().err
    assert (log.count("finding neighbours"), log.count("started")) == (3, 3)
    assert "compiling" not in log


def test_new_rows_are_labelled_each_by_itself_in_a_pipeline():
    new = np.arange(len(Y)) % 6 == 1
    pipeline = make_pipeline(SimpleImputer(), clone(QUICK)).fit(X[~new], SOME[~new])
    assert pipeline.score(X[new], Y[new]) > 0.9
    alone = [pipeline.predict_proba(row[None])[0] for row in X[new]]
    np.testing.assert_allclose(alone, pipeline.predict_proba(X[new]), atol=1e-9)


def test_the_graph_is_exported_under_the_rows_ids(fitted):
    dense = fitted.graph_.toarray()
    np.testing.assert_array_equal(dense, dense.T)
    assert (dense.min(), dense.trace()) == (0, 0)
    assert dense.max() <= 1
    nearest = fitted.neighbors(3).query("id == 'wine 7'")
    assert nearest.neighbor.tolist() == [f"wine {i}" for i in np.argsort(-dense[7])[:3]]
    graph = fitted.to_networkx(0.1)
    matrix = nx.to_numpy_array(graph, fitted.ids_.tolist(), weight="probability")
    np.testing.assert_array_equal(matrix, dense * (dense >= 0.1))
    assert graph.nodes["wine 6"]["label"] == Y[6]
    edges = fitted.to_jraph()
    np.testing.assert_array_equal(dense[edges.senders, edges.receivers], edges.edges)
    assert (edges.n_edge, edges.n_node) == ((dense > 0).sum(), len(Y))


def test_saving_and_loading_lose_nothing(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    loaded = gj.load(tmp_path / "model")
    assert (loaded.get_params(), loaded.report_) == (fitted.get_params(), fitted.report_)
    assert loaded.neighbors(200).equals(fitted.neighbors(200))
    assert vars(loaded).keys() == vars(fitted).keys()
    for name in ("label_distributions_", "feature_names_in_", "params_", "history_"):
        np.testing.assert_equal(getattr(loaded, name), getattr(fitted, name))
    np.testing.assert_array_equal(loaded.predict_proba(X + 1), fitted.predict_proba(X + 1))


def test_the_verdict_scores_every_label_once(fitted):
    judged = fitted.report_["verdict"]
    assert judged["rows"] == sum(kind["rows"] for kind in judged["classes"]) == 30
    assert judged["interval"][0] < 0.9 <= judged["accuracy"]
    assert len(judged["baselines"]) == 4


def test_no_hidden_label_reaches_any_method_in_the_verdict(monkeypatch):
    hidden, rng = np.arange(60), np.random.default_rng(0)
    noise, labels = rng.normal(size=(len(Y), 300)), rng.integers(3, size=len(Y))
    changed = np.r_[(labels[:60] + 1) % 3, labels[60:]]
    monkeypatch.setattr(verdict, "held_out_folds", lambda *_: [hidden])
    answers, judge = [], verdict.judge

    def spy(labels, folds, predict_fn):
        return judge(labels, folds, lambda *task: answers.append(predict_fn(*task)) or answers[-1])

    monkeypatch.setattr(verdict, "judge", spy)
    for y in (labels, changed):
        gj.LDSClassifier().fit(noise, y)
    np.testing.assert_equal(*answers)


@pytest.mark.parametrize("shown", [np.arange(0, 178, 12), [*range(30), 100, 170]])
def test_too_few_labels_get_a_reason_for_no_verdict(shown):
    report = gj.LDSClassifier().fit(X, np.where(np.isin(np.arange(178), shown), Y, -1)).report_
    assert report["verdict"] is None
    assert "20 labels" in report["no_verdict"]


def test_the_verdict_says_when_a_baseline_wins():
    labels = np.arange(100) % 2

    def predict(shown, hidden):
        assert (shown[hidden] == -1).all()
        return {
            "LDS": np.where(hidden < 20, 1 - labels[hidden], labels[hidden]),
            "oracle": labels[hidden],
        }

    judged = verdict.judge(labels, verdict.held_out_folds(labels, 0, quick=True), predict)
    assert (judged["accuracy"], judged["winner"]) == (0.8, "oracle")
    np.testing.assert_allclose(judged["interval"], [0.7112, 0.8666], atol=1e-4)  # Wilson's
    assert "A baseline wins: oracle got 100.0%; the gap is beyond chance" in judged["summary"]


def test_each_folds_expert_is_kernel_ridge_without_that_fold(monkeypatch):
    monkeypatch.setattr(experts, "_PENALTIES", (0.1,))
    rows = np.random.default_rng(0).normal(size=(40, 6))
    labels = np.eye(3)[np.arange(40) % 3] * (np.arange(40) < 30)[:, None]
    shown = (np.arange(40) < 30) & (np.arange(40) % 4 != np.arange(2)[:, None])
    kernel = rbf_kernel(rows, gamma=1 / rows.var(0).sum()) + 0.1
    for scores, used in zip(experts.kernel_ridge(rows, "rbf", labels, shown), shown, strict=True):
        ridge = KernelRidge(0.1, kernel="precomputed").fit(
            kernel[used][:, used], labels[used] - 1 / 3
        )
        np.testing.assert_allclose(scores, ridge.predict(kernel[:, used]) + 1 / 3, atol=1e-5)


@pytest.mark.parametrize("settings", [{}, {"preset": "paper", "model": "appnp"}])
def test_what_cannot_fit_is_refused_before_compiling(settings, monkeypatch, compilations):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 2e9}))
    size = 100_000
    with pytest.raises(gj.InputError, match=r"needs about .* GB.*predict the rest"):
        gj.LDSClassifier(**settings).fit(np.ones((size, 1)), np.arange(size) % 100)
    assert not compilations


@pytest.mark.parametrize("rule_fn", [lambda a, b: a == 3, lambda a, b: (a > 3) ^ (b > 0)])
def test_new_rows_follow_a_table_of_repeated_rows(rule_fn):
    table = pd.DataFrame({"day": np.arange(140) % 7 + 1, "late": np.arange(140) % 2})
    truth = rule_fn(table.day, table.late).to_numpy(int)
    model = clone(QUICK).fit(table, np.ma.array(truth, mask=np.arange(140) >= 70))
    assert model.labelled_.sum() == 70
    assert model.score(table, truth) == 1


def test_new_rows_of_a_tiny_class_are_found():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 2], [118, 118, 4])
    centres = np.array([[0, 0, 0], [6, 0, 0], [3, 7, 0]])
    labels = np.where(np.arange(240) % 3 == 0, truth, -1)
    model = clone(QUICK).fit(centres[truth] + rng.normal(size=(240, 3)), labels)
    assert np.mean(model.predict(centres[2] + rng.normal(size=(100, 3))) == 2) > 0.85


def test_scores_skip_unlabelled_rows_and_doubtful_orders_are_refused(fitted):
    table = pd.DataFrame(X).add_prefix("x")
    assert fitted.score(table, SOME) == np.mean(fitted.predict(table[::6]) == Y[::6])
    with pytest.raises(gj.InputError, match="different orders"):
        clone(QUICK).fit(table, pd.Series(SOME)[::-1])
