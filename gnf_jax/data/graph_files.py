"""Reading and writing collections of graphs, in the format that a file's name gives.

A category is the attribute `label`: of a node, of an edge or, as its class, of the graph.
"""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import networkx as nx

from gnf_jax.data import edge_lists, edge_rows, gml, graph6, graphml, losses, matrices, tu
from gnf_jax.data.contents import suffix_of
from gnf_jax.data.files import check_free, staged
from gnf_jax.errors import InputError

_GRAPH6 = (".g6", ".graph6")
_EDGE_LISTS = (".csv", ".tsv", ".txt", ".edges", ".edgelist")
_READERS: dict[str, Callable[[Path], list[nx.Graph]]] = {
    **dict.fromkeys(_GRAPH6, graph6.read),
    **dict.fromkeys((".graphml", ".xml"), graphml.read),
    ".gml": gml.read,
    **dict.fromkeys((*_EDGE_LISTS, *edge_rows.BINARY_SUFFIXES), edge_lists.read),
    ".mtx": matrices.read_matrix_market,
    ".npz": matrices.read_npz,
    ".zip": tu.read,
}
_NOT_DATA = re.compile(r"[.]|~\$|__MACOSX$|(readme|licen[cs]e|thumbs|desktop)\b", re.IGNORECASE)


def read_graphs(path: str | Path) -> list[nx.Graph]:
    """Read every graph of a file, or of all the files in a folder and the folders within it.

    The formats are graph6, GraphML, GML, edge lists, Matrix Market, npz, and TU data sets as a
    folder or a zip. Files are read in natural order, `g2` before `g10`, and a graph that has a
    file to itself in a folder takes the file's name as its `name`.
    """
    path = Path(path)
    path.stat()  # a missing file is a better complaint than its suffix
    found = {source: _read(source) for source in _sources(path)}
    in_gml = [source for source in found if suffix_of(source) == ".gml" and source.is_file()]
    for source, graph in zip(in_gml, gml.name_nodes([found[s][0] for s in in_gml]), strict=True):
        found[source] = [graph]
    for source, graphs in found.items():
        if source != path and len(graphs) == 1 and not graphs[0].name:
            graphs[0].name = source.relative_to(path).as_posix()
    if not found:
        raise InputError(f"{path} holds no graph files; they end in {', '.join(_READERS)}.")
    return [graph for graphs in found.values() for graph in graphs]


def _sources(path: Path) -> Iterator[Path]:
    """Yield the files, and the folders of TU data sets, that a path stands for."""
    if not path.is_dir() or tu.holds_set(path):
        yield path
        return

    def natural(child: Path) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), child.name.lower()), child.name

    children = [c for c in sorted(path.iterdir(), key=natural) if not _NOT_DATA.match(c.name)]
    if others := [c for c in children if not c.is_dir() and suffix_of(c) not in _READERS]:
        names = ", ".join(other.name for other in others[:3]) + ", ..." * (len(others) > 3)
        warnings.warn(f"{path}: skipping what is not a graph file: {names}", stacklevel=2)
    for child in children:
        if child.is_dir() or suffix_of(child) in _READERS:
            yield from _sources(child)


def _read(path: Path) -> list[nx.Graph]:
    if path.is_dir() or tu.is_part(path):
        return tu.read(path)
    if suffix_of(path) not in _READERS:
        raise InputError(f"Cannot tell the format of {path}; name it {', '.join(_READERS)}.")
    if not (graphs := _READERS[suffix_of(path)](path)):
        raise InputError(f"{path} holds no graphs.")
    return graphs


def check_writable(path: str | Path, labelled: bool = False) -> Path:
    """Raise `InputError` unless `path` is new, and its format is one that `write_graphs` knows.

    Args:
        path: Where graphs are to be written.
        labelled: Whether they will have labels or classes, which only GraphML holds.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (known := (*_GRAPH6, ".graphml", *_EDGE_LISTS)):
        raise InputError(f"Cannot write graphs to {path}; end its name in {', '.join(known)}.")
    if labelled and suffix != ".graphml":
        raise InputError(f"{path} would lose the graphs' labels or classes; use .graphml.")
    return check_free(path)


def write_graphs(graphs: nx.Graph | Iterable[nx.Graph], path: str | Path) -> None:
    """Write graphs to a new graph6, GraphML or edge list file, losing nothing, or not at all."""
    path = check_writable(path)
    graphs = [graphs] if isinstance(graphs, nx.Graph) else list(graphs)
    if not graphs or not all(isinstance(graph, nx.Graph) for graph in graphs):
        raise InputError("write_graphs needs one or more networkx graphs.")
    suffix = path.suffix.lower()
    remedy = "remove that first" + ", or use .graphml" * (suffix != ".graphml")

    def refuse(lost: str) -> InputError:
        return InputError(f"{path} would lose {lost}; {remedy}.")

    if suffix != ".graphml":
        holds = () if suffix in _GRAPH6 else edge_lists.HOLDS
        for number, graph in enumerate(graphs):
            if lost := [name for name in losses.contents(graph) if name not in holds]:
                raise refuse(f"graph {number}'s {lost[0]}")
    with staged(path) as draft:
        try:
            draft.write_bytes(_render(graphs, suffix))
            if suffix not in _GRAPH6 and (changed := _changed(graphs, draft)):
                raise refuse(changed)
        except TypeError as error:
            raise refuse(str(error)) from None


def _render(graphs: list[nx.Graph], suffix: str) -> bytes:
    if suffix in _EDGE_LISTS:
        return edge_lists.render(graphs, "," if suffix == ".csv" else "\t")
    return graph6.render(graphs) if suffix in _GRAPH6 else graphml.render(graphs)


def _changed(graphs: list[nx.Graph], draft: Path) -> str | None:
    """Read a file back, since names and values can be any text, and name what did not survive."""
    try:
        with warnings.catch_warnings(action="ignore"):
            copies = _read(draft)
    except InputError:
        return "a name or value that the format cannot spell"
    if len(copies) != len(graphs):
        return "the division into graphs, some of which share a name"
    for number, (graph, copy) in enumerate(zip(graphs, copies, strict=True)):
        if part := losses.difference(graph, copy):
            return f"some of graph {number}'s {part}"
    return None
