import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gnf_jax as gj
from gnf_jax.cli import main


def run(command):
    main(command.split())


def test_fit_sample_and_score(tmp_path, monkeypatch, capsys, compilations):
    monkeypatch.chdir(tmp_path)
    graphs = [nx.empty_graph(0), nx.empty_graph(1), nx.empty_graph(4), *map(nx.path_graph, (3, 5))]
    for number, graph in enumerate(graphs):
        graph.graph.update(label=(-1, 1)[number % 2], name=f"={number}")
        nx.set_node_attributes(graph, "<blink>", "label")
    gj.write_graphs(graphs, "graphs.graphml")
    small = "--width 4 --num-layers 1 --flow-steps 0 --num-rounds 2"
    run(f"fit-generator graphs.graphml --steps 7 {small} --out gen")
    assert json.loads((tmp_path / "gen/metrics.json").read_text())["steps"] == 7
    assert "<blink>" not in (tmp_path / "gen/report.html").read_text("utf-8")

    run("sample gen -n 128 --out samples.graphml")
    samples = gj.read_graphs("samples.graphml")
    assert {(len(g), g.graph["label"]) for g in samples} == {
        (len(g), g.graph["label"]) for g in graphs
    }
    with pytest.raises(SystemExit):
        run("sample gen --out samples.g6")
    assert "would lose" in capsys.readouterr().err
    run("sample gen -n 128 --size 5 --class -1 --no-labels --out samples.g6")
    expected = gj.load("gen").sample(128, size=5, graph_class=-1)
    assert [set(g.edges) for g in gj.read_graphs("samples.g6")] == [set(g.edges) for g in expected]

    run("score gen graphs.graphml --out scores.csv")
    table = pd.read_csv("scores.csv")
    assert table.name.tolist() == [f"'={number}" for number in range(5)]
    np.testing.assert_allclose(table.log_prob_bound, gj.load("gen").score_samples(graphs))
    assert np.isfinite(table.anomaly).all()

    compilations.clear()
    first, other = gj.load("gen"), gj.load("gen").set_params(random_state=1).fit(graphs)
    assert not compilations
    assert other.held_out_.tolist() == first.held_out_.tolist()
    assert other.report_["held_out_nats_per_node"] != first.report_["held_out_nats_per_node"]
