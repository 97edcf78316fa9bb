"""The graph6 format: simple undirected graphs without labels, one to a line."""

from collections.abc import Iterable
from pathlib import Path

import networkx as nx

from gnf_jax.data.files import staged
from gnf_jax.errors import InputError

_HEADER = ">>graph6<<"
_OFFSET = 63  # each character holds six bits, plus this


def read_graphs(path: str | Path) -> list[nx.Graph]:
    """Read every graph of a graph6 file. Blank lines and spaces around a line are ignored."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not graph6, which is plain ASCII text; save it so.") from None
    graphs = []
    for number, line in enumerate(text.splitlines(), 1):
        if code := line.strip().removeprefix(_HEADER).encode():
            try:
                if min(code) < _OFFSET:  # networkx checks only the upper end of the range
                    raise ValueError(f"the character {chr(min(code))!r} cannot occur in it")
                graphs.append(nx.from_graph6_bytes(code))
            except (nx.NetworkXError, ValueError, IndexError) as error:
                raise InputError(f"{path}, line {number}, is not graph6: {error}.") from None
    if not graphs:
        raise InputError(f"{path} holds no graphs.")
    return graphs


def write_graphs(graphs: Iterable[nx.Graph], path: str | Path) -> None:
    """Write graphs to a new graph6 file, whole or not at all. What it cannot hold is refused."""
    check_suffix(path)
    lines = []
    for number, graph in enumerate(graphs):
        if lost := _lost(graph):
            raise InputError(f"graph6 would lose graph {number}'s {lost}; remove them first.")
        ordered = nx.empty_graph(len(graph))
        ordered.add_edges_from(graph.edges)
        lines.append(nx.to_graph6_bytes(ordered, header=False))
    with staged(path) as draft:
        draft.write_bytes(b"".join(lines))


def check_suffix(path: str | Path) -> None:
    if Path(path).suffix.lower() not in (".g6", ".graph6"):
        raise InputError(f"Graphs are written as graph6, so {path} must end in .g6.")


def _lost(graph: nx.Graph) -> str | None:
    losses = {
        "edge directions": graph.is_directed(),
        "parallel edges": graph.is_multigraph(),
        "self-loops": nx.number_of_selfloops(graph),
        "node names": set(graph) != set(range(len(graph))),
        "node attributes": any(data for _, data in graph.nodes(data=True)),
        "edge attributes": any(data for *_, data in graph.edges(data=True)),
    }
    return next((name for name, present in losses.items() if present), None)
