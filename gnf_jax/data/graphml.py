"""The GraphML format: any number of graphs to a file, with their attributes.

networkx parses each graph. Its functions read only a file's first graph and write only one, and
it has no lists, which are stored here as strings under a key described as JSON.
"""

import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import networkx as nx

from gnf_jax.data.contents import read_bytes
from gnf_jax.data.listed import renamed
from gnf_jax.data.losses import as_json, plain
from gnf_jax.errors import InputError

_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
_NAMESPACES = {"": _NAMESPACE}
_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}


def read(path: Path) -> list[nx.Graph]:
    """Read every graph, with the keys' default values filled in."""
    content = read_bytes(path)
    try:
        root = ElementTree.fromstring(content.lstrip())
        for element in root.iter():
            if not element.tag.startswith("{"):
                element.tag = f"{{{_NAMESPACE}}}{element.tag}"
        keys, defaults = nx.GraphMLReader().find_graphml_keys(root)
        for key in root.findall("key[desc='JSON']", _NAMESPACES):
            keys[key.get("id")]["type"] = json.loads
        return [_graph(element, keys, defaults) for element in root.findall("graph", _NAMESPACES)]
    except (ElementTree.ParseError, nx.NetworkXError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"Cannot read {path} as GraphML: {error}.") from None


def _graph(element: ElementTree.Element, keys: dict, defaults: dict) -> nx.Graph:
    # A reader remembers edge ids and parallel edges, so each graph needs its own.
    graph = nx.GraphMLReader().make_graph(element, keys, defaults)
    declared = {node.get("id") for node in element.iterfind(".//node", _NAMESPACES)}
    if unknown := set(graph) - declared:
        raise ValueError(f"an edge names the node {min(unknown)!r}, which is not declared")
    if declared - set(graph):
        raise ValueError("a node holds a graph of its own; flatten it")
    del graph.graph["node_default"], graph.graph["edge_default"]
    owners = {"graph": [graph.graph], "node": graph.nodes.values(), "edge": graph.edges.values()}
    for key, value in defaults.items():
        for scope, attributes in owners.items():
            for data in attributes if keys[key]["for"] in (scope, "all", None) else ():
                data.setdefault(keys[key]["name"], value)
    return renamed(graph, {node: node for node in graph})


def render(graphs: list[nx.Graph]) -> bytes:
    """Return a file that holds all the graphs."""
    root = ElementTree.Element("graphml", xmlns=_NAMESPACE)
    keys: dict[tuple[str, str, str | None], str] = {}

    def add(parent: ElementTree.Element, tag: str, data: dict, **ids: Any) -> ElementTree.Element:
        element = ElementTree.SubElement(parent, tag, {k: str(v) for k, v in ids.items()})
        for name, value in data.items():
            kind = _TYPES.get(type(value := plain(value)))
            key = keys.setdefault((tag, str(name), kind), f"d{len(keys)}")
            text = value if kind == "string" else as_json(value)
            ElementTree.SubElement(element, "data", key=key).text = text
        return element

    for graph in graphs:
        direction = "directed" if graph.is_directed() else "undirected"
        element = add(root, "graph", graph.graph, edgedefault=direction)
        for node, data in graph.nodes(data=True):
            add(element, "node", data, id=node)
        for source, target, data in graph.edges(data=True):
            add(element, "edge", data, source=source, target=target)
    for place, ((scope, name, kind), key) in enumerate(keys.items()):
        fields = {"id": key, "for": scope, "attr.name": name, "attr.type": kind or "string"}
        root.insert(place, ElementTree.Element("key", fields))
        if kind is None:
            ElementTree.SubElement(root[place], "desc").text = "JSON"
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"
