import html
import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.sparse import csr_array, diags_array

import gnf_jax as gj
from gnf_jax.report import labelling

TEXT = r"<script>$\oops$ {{ 1 }} 碳"
VERDICT = {
    "summary": "A baseline won.",
    "method": "By cross-validation.",
    "rows": 2,
    "accuracy": 0.5,
    "interval": [0.1, 0.9],
    "winner": TEXT,
    "baselines": {r"$\best$": {"accuracy": 0.75, "interval": [0.3, 1]}},
    "classes": [
        {"rows": 2, "recall": 0.5, "precision": 1.0},
        {"rows": 0, "recall": None, "precision": None},
    ],
}
NO_VERDICT = {"verdict": None, "no_verdict": "Too few labels."}


def chain(probs):
    return csr_array(diags_array([probs, probs], offsets=[1, -1], dtype=float))


INPUTS = {
    "ids": ["a", "007", TEXT, 4],
    "classes": [TEXT, -1],
    "distributions": np.array([[1, 0], [0.8, 0.2], [0.6, 0.4], [0, 1]]),
    "labelled": np.array([True, False, False, True]),
    "start_graph": chain([1, 1, 1]),
    "learned_graph": chain([1, 0.8, 0.2]),
    "points": np.arange(4)[:, None],
    "history": {"loss": [2, np.inf, 1], "inner_loss": [2, 1, 0], "score": [np.nan, 0.5, np.nan]},
    "facts": {TEXT: 12000},
}


def table_rows(page):
    rows = re.findall("<tr.*?</tr>", page, re.DOTALL)
    return [" ".join(html.unescape(re.sub("<.*?>", " ", row)).split()) for row in rows]


def test_the_page_has_the_right_figures_and_users_text_stays_text():
    column = {"kind": "id", "treatment": "left out", "missing": 3, "features": 0}
    page = gj.report.labelling_page({"verdict": VERDICT, "columns": {TEXT: column}}, **INPUTS)
    assert "<script" not in page
    assert {link[:15] for link in re.findall('(?:src|href)="(.*?)"', page)} == {"data:image/png;"}
    assert 'class="verdict warn"' in page
    assert [row for row in table_rows(page) if re.search(r"\d", row)][1:] == [
        r"$\best$ 75.0% 30.0% to 100.0%",
        "LDS (this run) 50.0% 10.0% to 90.0%",
        f"{TEXT} 1 2 70.0% 50.0% 100.0% 2",
        "-1 1 0 – – – 0",
        f"{TEXT} {TEXT} (60.0%) -1 (40.0%)",
        f"007 {TEXT} (80.0%) -1 (20.0%)",
        "In all 3 2",
        "Within a class 2 2",
        "Between classes 1 0",
        "Share within a class 66.7% 90.0%",
        f"{TEXT} id left out 3 0",
        f"{TEXT} 12,000",
    ]


def test_a_page_with_no_verdict_edges_steps_or_unlabelled_rows():
    empty = {
        "labelled": np.ones(4, bool),
        "start_graph": csr_array((4, 4)),
        "learned_graph": csr_array((4, 4)),
        "points": np.zeros((4, 3)),
        "history": {"loss": []},
    }
    page = gj.report.labelling_page(NO_VERDICT, **INPUTS | empty)
    assert "Too few labels." in page
    assert "every row already has a label" in page
    assert "Share within a class – –" in table_rows(page)
    assert "Training" not in page


def test_the_page_stays_small_with_many_rows_classes_and_columns():
    rng, rows = np.random.default_rng(0), 20_000
    column = {"kind": "numeric", "treatment": "standardised", "missing": 0, "features": 1}
    columns = dict.fromkeys(range(9000), column) | {"last": column | {"features": 0}}
    large = {
        "ids": range(rows),
        "classes": ["long " * 9999, *range(99)],
        "distributions": rng.dirichlet(np.ones(100), rows),
        "labelled": np.zeros(rows, bool),
        "start_graph": chain(np.ones(rows - 1)),
        "learned_graph": chain(rng.random(rows - 1)),
        "points": rng.normal(size=(rows, 8)),
        "history": {"loss": rng.random(5000)},
    }
    page = gj.report.labelling_page(NO_VERDICT | {"columns": columns}, **INPUTS | large)
    assert len(page) < 1_200_000
    for expected in ("These 200 rows", "other classes", "9,001 numeric", ">last<"):
        assert expected in page


def test_ids_that_do_not_match_the_rows_are_refused():
    with pytest.raises(gj.InputError, match=r"\(4, 2\), but there are 3 ids"):
        gj.report.labelling_page(NO_VERDICT, **INPUTS | {"ids": "abc"})


def test_the_drawn_rows_are_reached_through_either_graph():
    graphs = [chain(np.arange(999) % 2), chain(1 - np.arange(999) % 2)]
    assert set(labelling._surroundings(graphs, [500])[:9]) == set(range(496, 505))


def test_drawings_share_positions_and_show_probability_and_disagreement():
    before, after = (
        gj.report.plot_probable_edges(
            INPUTS[graph], INPUTS["points"], list("aaab"), ax=Figure().subplots()
        ).collections
        for graph in ("start_graph", "learned_graph")
    )
    np.testing.assert_array_equal(before[1].get_offsets(), after[1].get_offsets())
    strokes = after[0].get_colors()
    assert strokes[:, 3] / strokes[:, 3].max() == pytest.approx([0.2, 0.8, 1])
    assert (strokes[:, 0] == 0).tolist() == [True, False, False]


def test_the_histograms_add_up_to_the_expected_edges():
    ax = gj.report.plot_edge_probabilities([1, 1 + 1e-7], [0.001] * 500, Figure().subplots())
    assert [patch.get_data().values.sum() for patch in ax.patches] == pytest.approx([2, 0.5])


def test_the_trend_averages_out_the_folds_and_the_best_score_is_marked():
    history = {"loss": [1, 5, 2, 4, 3] * 12, "score": [np.nan, 0.9, np.nan, 0.7]}
    _, trend = gj.report.plot_label_loss(history, Figure().subplots()).lines
    assert trend.get_ydata()[2:-2] == pytest.approx(3)
    _, best = gj.report.plot_stopping_accuracy(history, Figure().subplots()).lines
    assert best.get_xydata().tolist() == [[2, 0.9]]
