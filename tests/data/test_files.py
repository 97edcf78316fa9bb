import functools
import http.server
import os
import pickle
import threading

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gnf_jax as gj
from gnf_jax.data import datasets, files
from gnf_jax.data.planetoid import read_planetoid


@given(st.lists(st.integers(0, 70), min_size=1, max_size=4), st.integers(0, 99))
def test_graph6_round_trip(tmp_path_factory, sizes, seed):
    graphs = [nx.gnp_random_graph(size, 0.2, seed) for size in sizes]
    path = tmp_path_factory.mktemp("graphs") / "some.g6"
    gj.write_graphs(graphs, path)
    for read, graph in zip(gj.read_graphs(path), graphs, strict=True):
        assert (list(read), set(read.edges)) == (list(graph), set(graph.edges))


def test_nodes_keep_their_numbers_whatever_their_order(tmp_path):
    gj.write_graphs([nx.Graph([(2, 0), (0, 1)])], tmp_path / "a.g6")
    assert set(gj.read_graphs(tmp_path / "a.g6")[0].edges) == {(0, 1), (0, 2)}


@pytest.mark.parametrize("text", ["Bw\nA_", "\ufeff>>graph6<<Bw\r\n\r\n  A_ \r\n"])
def test_graph6_as_people_save_it(tmp_path, text):
    (tmp_path / "a.g6").write_bytes(text.encode())
    assert [graph.size() for graph in gj.read_graphs(tmp_path / "a.g6")] == [3, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no graphs"),
        (b"Bw\nD?", "line 2"),
        (b"B1", "'1'"),
        (b"~", "line 1"),
        (b"\xff\xfeB\x00", "ASCII"),
    ],
)
def test_bad_graph6_is_named(tmp_path, content, message):
    (tmp_path / "a.g6").write_bytes(content)
    with pytest.raises(gj.InputError, match=message):
        gj.read_graphs(tmp_path / "a.g6")


@pytest.mark.parametrize(
    "graph",
    [
        nx.DiGraph([(0, 1)]),
        nx.Graph([(0, 0)]),
        nx.Graph([("a", "b")]),
        nx.Graph([(0, 1, {"w": 2})]),
    ],
)
def test_a_lossy_write_is_refused(tmp_path, graph):
    with pytest.raises(gj.InputError, match="would lose"):
        gj.write_graphs([nx.path_graph(2), graph], tmp_path / "a.g6")
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_nothing_and_nothing_is_overwritten(tmp_path):
    with pytest.raises(ZeroDivisionError), files.staged(tmp_path / "out") as draft:
        draft.write_text("half")
        draft.write_text(str(1 / 0))
    assert not list(tmp_path.iterdir())
    (tmp_path / "mine.g6").write_text("precious")
    with pytest.raises(gj.InputError, match="already exists"):
        gj.write_graphs([nx.path_graph(2)], tmp_path / "mine.g6")
    assert (tmp_path / "mine.g6").read_text() == "precious"


@pytest.mark.parametrize(
    ("name", "shape", "edges", "train", "unlabelled"),
    [
        ("Cora", (2708, 1433), 5278, 140, 0),
        ("citeseer", (3327, 3703), 4552, 120, 15),
        ("pubmed", (19717, 500), 44324, 60, 0),
    ],
)
def test_planetoid_has_the_published_counts(real_data, name, shape, edges, train, unlabelled):
    data = gj.datasets.load(name)
    assert (data.features.shape, data.graph.nnz, (data.labels < 0).sum()) == (
        shape,
        2 * edges,
        unlabelled,
    )
    assert [len(data.train), len(data.valid), len(data.test)] == [train, 500, 1000]
    assert (data.visible_labels(data.test)[data.test] == -1).all()
    # Shuffled test rows would agree neither with their neighbours nor with their class's words.
    rows, neighbours = data.graph[data.test].nonzero()
    assert (data.labels[data.test][rows] == data.labels[neighbours]).mean() > 0.7
    means = [
        data.features[data.valid][data.labels[data.valid] == c].mean(0)
        for c in range(data.labels.max() + 1)
    ]
    assert ((data.features @ np.transpose(means)).argmax(1) == data.labels)[data.test].mean() > 0.45


def test_a_pickle_cannot_call_functions(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "file").write_bytes(pickle.dumps(Maker()))
    with pytest.raises(gj.InputError, match="mkdir"):
        read_planetoid("any", lambda _: tmp_path / "file")
    assert not (tmp_path / "made").exists()


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Points downloads at a folder, served on loopback, and the cache at an empty one."""
    servers = []

    def start(folder):
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
        servers.append(server := http.server.HTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(datasets, "PLANETOID_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr(datasets, "cache_folder", lambda: tmp_path / "cache")
        monkeypatch.delenv("GNF_JAX_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")

    yield start
    for server in servers:
        server.shutdown()


def test_downloads_are_cached(real_data, serve, tmp_path):
    serve(real_data / "planetoid")
    labels = gj.datasets.load("cora").labels
    serve(tmp_path)
    np.testing.assert_array_equal(gj.datasets.load("cora").labels, labels)


def test_failed_downloads_say_where_to_put_the_file(serve, tmp_path):
    serve(tmp_path)
    with pytest.raises(gj.InputError, match="Save it as .*ind.cora.y"):
        gj.datasets.load("cora")
    (tmp_path / "ind.cora.y").write_text("something else")
    with pytest.raises(gj.InputError, match="checksum"):
        gj.datasets.load("cora")


def test_the_working_folder_is_never_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(gj.InputError, match="new folder inside"):
        files.check_free(".")
