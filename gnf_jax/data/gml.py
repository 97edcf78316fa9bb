"""The GML format: one graph to a file."""

from pathlib import Path

import networkx as nx

from gnf_jax.data.contents import decode, read_bytes
from gnf_jax.data.listed import renamed
from gnf_jax.errors import InputError


def read(path: Path) -> list[nx.Graph]:
    """Read a graph whose nodes are GML's ids, with GML's labels as their `label`."""
    text, _ = decode(read_bytes(path), path)
    try:
        return [nx.parse_gml(text.encode("ascii", "xmlcharrefreplace").decode(), label="id")]
    except (nx.NetworkXError, AttributeError, TypeError, IndexError) as error:
        raise InputError(f"{path} is not a whole GML file: {error}.") from None


def name_nodes(graphs: list[nx.Graph]) -> list[nx.Graph]:
    """Turn labels into the nodes' names, as networkx means them, unless some graph repeats one.

    Otherwise they are categories, such as atoms, and stay labels.
    """
    names = [{n: str(v) for n, v in g.nodes(data="label") if v is not None} for g in graphs]
    pairs = list(zip(graphs, names, strict=True))
    if any(len(set(name.values())) < len(graph) for graph, name in pairs):
        return graphs
    named = [renamed(graph, name) for graph, name in pairs]
    for graph in named:
        for data in graph.nodes.values():
            del data["label"]
    return named
