"""The graph6 format: simple undirected graphs without labels, one to a line."""

from pathlib import Path

import networkx as nx

from gnf_jax.data.contents import read_bytes
from gnf_jax.errors import InputError

_HEADER = ">>graph6<<"
_OFFSET = 63  # each character holds six bits, plus this


def read(path: Path) -> list[nx.Graph]:
    """Read every graph. Blank lines, # comments and spaces around a line are ignored."""
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not graph6, which is plain ASCII text; save it so.") from None
    graphs = []
    for number, line in enumerate(text.splitlines(), 1):
        code = line.strip().removeprefix(_HEADER).encode()
        if code and not code.startswith(b"#"):
            try:
                if min(code) < _OFFSET:  # networkx checks only the upper end of the range
                    raise ValueError(f"the character {chr(min(code))!r} cannot occur in it")
                graphs.append(nx.from_graph6_bytes(code))
            except (nx.NetworkXError, ValueError, IndexError) as error:
                raise InputError(f"{path}, line {number}, is not graph6: {error}.") from None
    return graphs


def render(graphs: list[nx.Graph]) -> bytes:
    """Return a line for each graph, whose nodes must be numbered from 0."""
    lines = []
    for graph in graphs:
        ordered = nx.empty_graph(len(graph))
        ordered.add_edges_from(graph.edges)
        lines.append(nx.to_graph6_bytes(ordered, header=False))
    return b"".join(lines)
