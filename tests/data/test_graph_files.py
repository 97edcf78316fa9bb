import gzip
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import gnf_jax as gj
from gnf_jax.data import check_writable

pytestmark = pytest.mark.filterwarnings("ignore:.*(isolated node|among numbers)")


@pytest.fixture
def read(tmp_path):
    def save_and_read(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return gj.read_graphs(tmp_path / name)

    return save_and_read


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert type(ours) is type(theirs)
        assert (ours.graph, dict(ours.nodes), ours.adj) == (
            theirs.graph,
            dict(theirs.nodes),
            theirs.adj,
        )


@st.composite
def collections(draw, rich):
    graphs = []
    for size in draw(st.lists(st.integers(0, 6), min_size=1, max_size=3)):
        graph = nx.gnp_random_graph(size, 0.4, draw(st.integers(0, 99)), rich and size == 5)
        values = st.integers() | st.floats(allow_nan=False, allow_infinity=False)
        owners = list(graph.edges.values())
        if rich:
            values |= st.booleans() | st.text('a<&"é ') | st.lists(st.integers(), max_size=2)
            owners += [graph.graph, *graph.nodes.values()]
        for data in owners:
            data.update(draw(st.dictionaries(st.sampled_from(["label", "weight"]), values)))
        if draw(st.booleans()):
            graph = nx.relabel_nodes(graph, lambda node: f'Zoë "{node}", Jr')
        graphs.append(graph)
    return graphs


@given(collections(rich=True))
def test_graphml_round_trip(tmp_path_factory, graphs):
    path = tmp_path_factory.mktemp("graphs") / "some.graphml"
    gj.write_graphs(graphs, path)
    assert_same(gj.read_graphs(path), graphs)
    assert set(nx.read_graphml(path)) == set(map(str, graphs[0]))


@given(collections(rich=False), st.sampled_from(["a.csv", "a.TSV", "a.edges"]))
def test_edge_list_round_trip(tmp_path_factory, graphs, name):
    path = tmp_path_factory.mktemp("graphs") / name
    gj.write_graphs(graphs, path)
    assert_same(gj.read_graphs(path), graphs)


@pytest.mark.parametrize(
    ("name", "graph", "message"),
    [
        ("a.g6", nx.Graph(label=1), "class.*graphml"),
        ("a.csv", nx.DiGraph([(0, 1)]), "directions.*graphml"),
        ("a.csv", nx.Graph([(" a", "b")]), "node names"),
        ("a.csv", nx.Graph([("=1+1", "b")]), "formula"),
        ("a.csv", nx.Graph([(0, 1, {"label": "7"})]), "edge attributes"),
        ("a.csv", nx.Graph([(0, 1, {"source": "web"})]), "edge attributes"),
        ("a.graphml", nx.Graph([(1, "1")]), "node names"),
        ("a.graphml", nx.grid_2d_graph(2, 2), "node names"),
        ("a.graphml", nx.Graph(colours={"red"}), "type set"),
        ("a.graphml", nx.Graph(note="\0"), "cannot spell"),
        ("a.gml", nx.Graph(), "end its name in .g6"),
    ],
)
def test_a_lossy_write_is_refused(tmp_path, name, graph, message):
    with pytest.raises(gj.InputError, match=message):
        gj.write_graphs([nx.path_graph(2), graph], tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_an_output_can_be_checked_before_the_work(tmp_path):
    assert check_writable(tmp_path / "a.GraphML", labelled=True) == tmp_path / "a.GraphML"
    with pytest.raises(gj.InputError, match="use .graphml"):
        check_writable(tmp_path / "a.g6", labelled=True)


@pytest.mark.parametrize(
    "content",
    [
        "1 2\n2 3\n",
        "1,2\r\n\r\n2,3",
        "# Nodes: 3, edges: 2\n#FromNodeId\tToNodeId\n1\t2\n2\t1\n2\t3\n3\t2\n",
        "% note\n 1   2  # first\n2 3\n2 3\n",
        "Friends\n\nSource;Target\n1;2\n2;3\n",
        "left,right\n1,2\n2,3\n",
        ",from,to\n0,1,2.0\n1,2,3.0\n",
        "# graph source target\n0 1 2\n0 2 3\n",
        "1.0e+00 2.0e+00\n2.0e+00 3.0e+00\n",
        "1 2 {}\n2 3 {}\n",
        "source,target\n1,2\nsource,target\n2,3\n",
        "source\ttarget\n1\t2\n2\t3\n".encode("utf-16"),
        gzip.compress(b"1 2\n2 3\n"),
    ],
)
def test_edge_lists_as_people_save_them(read, content):
    assert_same(read("a.TXT", content), [nx.path_graph([1, 2, 3])])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("007,7\n7,x", nx.path_graph(["007", "7", "x"])),
        ("u,v\nv,w\n", nx.path_graph("uvw")),
        ("#a,#b\n#b,#c\n", nx.path_graph(["#a", "#b", "#c"])),
        ("source,target\na,b\nc,\n", nx.Graph({"a": "b", "c": ""})),
        ("a;b;0,5\nb;c;2\n", nx.Graph([("a", "b", {"weight": 0.5}), ("b", "c", {"weight": 2})])),
        ("1 2 {'w': 1, 'x': 'y z'}\n", nx.Graph([(1, 2, {"w": 1, "x": "y z"})])),
        ("1 2 0,5\n", nx.Graph([(1, 2, {"weight": 0.5})])),
        ("1,2,double\n", nx.Graph([(1, 2, {"label": "double"})])),
        ("1 2\n2 1\n2 3\n", nx.DiGraph([(1, 2), (2, 1), (2, 3)])),
        ("Source,Target,Type\n1,2,Directed\n", nx.DiGraph([(1, 2, {"Type": "Directed"})])),
    ],
)
def test_ids_attributes_and_direction(read, content, expected):
    assert_same(read("a.csv", content), [expected])


@pytest.mark.filterwarnings("error")
def test_ids_with_leading_zeros_raise_no_doubt(read):
    assert list(read("a.csv", "source,target\n007,010\n010,A12\n")[0]) == ["007", "010", "A12"]
    assert list(read("a.csv", "source,target\n007,010\n012,\n")[0]) == ["007", "010", "012"]
    with pytest.warns(match="'1O' among numbers"):
        read("a.csv", "source,target\n7,10\n1O,12\n")


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!"])
def test_a_workbook_error_is_no_weight(tmp_path, error):
    table = pd.DataFrame({"source": [1, 2], "target": [2, 3], "weight": [0.5, error]})
    table.to_excel(tmp_path / "a.xlsx", index=False)
    with pytest.raises(gj.InputError, match=f"row 3, has the weight '{error}'"):
        gj.read_graphs(tmp_path / "a.xlsx")


def test_an_edge_table_of_many_graphs(tmp_path):
    table = pd.DataFrame({"Graph ID": ["b", "a", "b"], "node_1": [1, 5, 2], "node_2": [2, 6, 3]})
    table.to_parquet(tmp_path / "a.parquet")
    expected = [nx.Graph([(1, 2), (2, 3)], name="b"), nx.Graph([(5, 6)], name="a")]
    assert_same(gj.read_graphs(tmp_path / "a.parquet"), expected)


GRAPHML = """<graphml>
  <key id="k" for="node" attr.name="label" attr.type="string"><default>C</default></key>
  <graph edgedefault="undirected">
    <node id="a"/><node id="b"><data key="k">N</data></node>
    <edge source="a" target="b"/><edge source="a" target="b"/>
  </graph>
  <graph edgedefault="directed"><node id="1"/><node id="2"/><edge source="2" target="1"/></graph>
</graphml>"""
MATRIX = "%%MatrixMarket matrix coordinate pattern symmetric\n% é\n3 3 1\n2 1\n"


def test_every_graph_of_a_graphml_file_is_read_with_defaults(read):
    first, second = read("a.graphml", GRAPHML)
    assert (dict(first.nodes(data="label")), first.size()) == ({"a": "C", "b": "N"}, 2)
    assert (type(second), list(second.edges)) == (nx.DiGraph, [(2, 1)])


def test_gml_labels_are_names_unless_they_repeat(read, tmp_path):
    graph = nx.Graph([("Zoë", "Bo", {"weight": 2.5})])
    assert_same(read("a.gml", "\n".join(nx.generate_gml(graph))), [graph])
    (water,) = read("b.gml", 'graph [ node [ id 0 label "H" ] node [ id 1 label "H" ] ]')
    assert dict(water.nodes(data="label")) == {0: "H", 1: "H"}
    assert dict(gj.read_graphs(tmp_path)[0].nodes(data="label")) == {0: "Zoë", 1: "Bo"}


@pytest.mark.parametrize("directed", [False, True])
def test_matrices(tmp_path, directed):
    graph = nx.gnp_random_graph(7, 0.3, 1, directed)
    graph.add_node(7)
    nx.set_edge_attributes(graph, 0.5, "weight")
    matrix = nx.to_scipy_sparse_array(graph)
    scipy.io.mmwrite(tmp_path / "a.mtx", matrix)
    scipy.io.mmwrite(tmp_path / "b.mtx", matrix.toarray())
    scipy.sparse.save_npz(tmp_path / "c.npz", matrix)
    np.savez(tmp_path / "d.npz", matrix.toarray(), [matrix.toarray()] * 2)
    parts = {
        f"adj_{name}": getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")
    }
    np.savez(tmp_path / "e.npz", **parts)
    found = [read for path in sorted(tmp_path.iterdir()) for read in gj.read_graphs(path)]
    assert_same(found, [graph] * 7)


def test_npz_edges_and_labels_but_no_pickles(tmp_path):
    np.savez(tmp_path / "a.npz", edge_index=[[0], [1]], labels=[5, 6, 7], x=np.eye(3))
    with pytest.warns(match="not reading x"):
        (graph,) = gj.read_graphs(tmp_path / "a.npz")
    assert (list(graph.edges), dict(graph.nodes(data="label"))) == ([(0, 1)], {0: 5, 1: 6, 2: 7})
    np.savez(tmp_path / "b.npz", np.array([nx.Graph(), None], object))
    with pytest.raises(gj.InputError, match="pickles"):
        gj.read_graphs(tmp_path / "b.npz")


def test_a_folder_is_read_in_natural_order(tmp_path):
    (tmp_path / "more").mkdir()
    files = {"g10.G6": "Bw", "g2.txt": "1 2", "more/a.mtx": MATRIX, "README.txt": "Hello"}
    for name, content in {**files, ".DS_Store": "", "plot.png": ""}.items():
        (tmp_path / name).write_text(content, "utf-8")
    with pytest.warns(match="file: plot.png$"):
        found = [(graph.name, len(graph), graph.size()) for graph in gj.read_graphs(tmp_path)]
    assert found == [("g2.txt", 2, 1), ("g10.G6", 3, 3), ("more/a.mtx", 3, 1)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.dat", "1 2", "Cannot tell the format"),
        ("a.csv", "", "no graphs"),
        ("a.csv", "source,target\n", "no graphs"),
        ("a.csv", "gene,protein\nx,y\ny,z\n", "row 1, could be a header"),
        ("a.csv", "a,b\n#b,c\nb,d\n", "row 2, could be a comment"),
        ("a.csv", "0,1,1\n1,0,0\n1,0,0\n", "save a matrix as"),
        ("a.csv", "source,target\n1,2\n2,\n", "row 3, has no target"),
        ("a.csv", "source,target\n1,2\nTotal: 1,\n", "row 3, has no target"),
        ("a.csv", "source,target\n1,2\n,3\n", "row 3, lacks an end"),
        ("a.csv", "graph,source,target\n1,1,2\n,2,3\n", "row 3, names no graph"),
        ("a.txt", "1 2 5\n1 2 6\n", "row 2, repeats"),
        ("a.txt", "1 2\n3", "row 2, is not two ids"),
        ("a.txt", "Bw\nA_\n", "graph6"),
        ("a.graphml", GRAPHML[:-20], "line 7"),
        ("a.graphml", GRAPHML.replace('target="1"', 'target="3"'), "node '3'"),
        ("a.gml", "graph [ node [", "not a whole GML"),
        ("a.mtx", MATRIX[:-4], "not a whole Matrix Market"),
        ("a.mtx", MATRIX.replace("3 3 1", "99999999 99999999 1"), "over 10,000,000"),
        ("a.mtx", MATRIX.replace("symmetric", "general").replace("3 3", "3 2"), "square"),
        ("a.npz", "PK", "damaged"),
        ("a.zip", "PK", "damaged"),
    ],
)
def test_what_is_ambiguous_or_damaged_is_named(read, name, content, message):
    with pytest.raises(gj.InputError, match=message):
        read(name, content)


TU = {
    "A": "1, 3\n3, 1\n2, 4\n4, 2\n",
    "graph_indicator": "1\n2\n1\n2\n2\n",
    "graph_labels": "-1\r\n1\r\n1\r\n\r\n",
    "node_labels": "0\n1\n2\n3\n4\n",
    "edge_labels": "7\n7\n8\n8\n",
    "node_attributes": "0.5, 1\n" * 5,
}


def tu_folder(folder, **changes):
    for part, content in (TU | changes).items():
        if content is not None:
            (folder / f"T_{part}.txt").write_bytes(content.encode())
    return folder


def test_a_tu_set_as_a_folder_a_file_or_a_zip(tmp_path):
    expected = [
        nx.Graph([(0, 1, {"label": 7})], label=-1),
        nx.Graph([(0, 1, {"label": 8})], label=1),
    ]
    for graph, labels in zip(expected, [[0, 2], [1, 3, 4]], strict=True):
        graph.add_nodes_from(
            (n, {"label": x, "attributes": [0.5, 1]}) for n, x in enumerate(labels)
        )
    with zipfile.ZipFile(tu_folder(tmp_path) / "T.zip", "w") as archive:
        for part, content in TU.items():
            archive.writestr(f"T//T_{part}.txt", content)
            archive.writestr(f"__MACOSX/T/._T_{part}.txt", "junk")
    for path in (tmp_path, tmp_path / "T_A.txt", tmp_path / "T.zip"):
        assert_same(gj.read_graphs(path), [*expected, nx.Graph(label=1)])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": None}, "0 files called NAME_A.txt"),
        ({"graph_indicator": None}, "lacks NAME_graph_indicator"),
        ({"A": "0, 2\n"}, "names node 0"),
        ({"A": "1, 2\n"}, "joins two different graphs"),
        ({"A": "1, 3\n3,"}, "T_A.txt must be numbers"),
        ({"A": "1, 3\n"}, "edge_labels.txt has 4 lines, not 1"),
        ({"node_labels": "0.5\n" * 5}, "whole numbers"),
    ],
)
def test_a_damaged_tu_set_is_named(tmp_path, changes, message):
    with pytest.raises(gj.InputError, match=message):
        gj.read_graphs(tu_folder(tmp_path, **changes))


@pytest.mark.parametrize(
    "content",
    [
        'source,target,weight\n1,2,0.5\n2,3,"2,000"\n',
        "source;target;weight\n1;2;0,5\n2;3;2.000\n",
        "source\ttarget\tweight\n1E+00\t2\t0,5\n2.0E+00\t3\t2\u00a0000\n",
        "```csv\nsource,target,weight\n1,2,.5\n2,3,2e3\n```\n",
    ],
)
def test_numbers_as_spreadsheets_write_them(read, content):
    expected = nx.Graph([(1, 2, {"weight": 0.5}), (2, 3, {"weight": 2000})])
    assert_same(read("a.csv", content), [expected])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,2\n#DIV/0!,3", "row 3, has '#DIV/0!' as its source or target"),
        ("1,2\n2,NA", "row 3, has 'NA'"),
        ("1,2,0.5\n2,3,n/a", "row 3, has the weight 'n/a'"),
        ('1,2,5\n2,3,"2,000"', "'2,000' could have a decimal mark or a thousands mark; write"),
    ],
)
def test_a_cell_without_a_clear_value_is_named(read, rows, message):
    with pytest.raises(gj.InputError, match=message):
        read("a.csv", f"source,target,weight\n{rows}\n")


def test_the_graph_column_is_checked_like_the_ids(read):
    expected = [nx.path_graph([1, 2, 3]), nx.path_graph([1, 2])]
    assert_same(read("a.csv", "graph,u,v\n0,1,2\n0.0,2,3\n1,1,2\n"), expected)
    with pytest.raises(gj.InputError, match="row 4, has 'NaN' as its graph"):
        read("b.csv", "graph,u,v\n0,1,2\n1,2,3\nNaN,1,2\n")
    with pytest.raises(gj.InputError, match="does not name both ends"):
        read("c.csv", "graph,target\n0,1\n0,2\n")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,2\n2,3x", "row 3, has '3x' among numbers"),
        ("NA,Bob\nBOB,Ann", "'BOB', which is read as different from 'Bob'"),
        ("a,b,single\nb,c,Single", "'Single', which is read as different"),
        ("a,b\nb,c\nEnd of export", "row 4, has no target"),
    ],
)
def test_a_likely_slip_is_read_as_typed_with_a_warning(read, rows, message):
    with pytest.warns(UserWarning, match=message):
        read("a.csv", f"source,target,label\n{rows}\n")


@pytest.mark.parametrize(("edges", "message"), [("", "no edges"), ("#REF!, 2\n2, 1", "#REF!")])
def test_tu_edges_are_never_lost_silently(read, tmp_path, edges, message):
    (tmp_path / "T_graph_indicator.txt").write_text("1\n1\n")
    with pytest.raises(gj.InputError, match=message):
        read("T_A.txt", edges)
