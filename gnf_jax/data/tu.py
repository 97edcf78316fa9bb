"""The TUDataset format (Morris et al., 2020): a set of text files, in a folder or a zip."""

import io
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import networkx as nx
import numpy as np

from gnf_jax.data.contents import open_zip, read_bytes
from gnf_jax.data.listed import check_size, settle_direction
from gnf_jax.errors import InputError

_EDGES, _OWNERS = "_a.txt", "_graph_indicator.txt"


def is_part(path: Path) -> bool:
    """Say whether a file is the edges of a set whose other files lie beside it."""
    names = (_key(other.name) for other in path.absolute().parent.iterdir())
    name = _key(path.name)
    return name.endswith(_EDGES) and name.removesuffix(_EDGES) + _OWNERS in names


def holds_set(folder: Path) -> bool:
    """Say whether a folder has a file that only this format has."""
    marks = (_OWNERS, "_graph_labels.txt", "_node_labels.txt")
    return any(_key(path.name).endswith(marks) for path in folder.iterdir())


def read(path: Path) -> list[nx.Graph]:
    """Read the one set in a folder or a zip, or the set to which a `NAME_A.txt` belongs."""
    if path.is_dir():
        return _read_set(map(str, path.iterdir()), read_bytes, path)
    if is_part(path):
        files = [p for p in path.parent.iterdir() if p == path or not is_part(p)]
        return _read_set(map(str, files), read_bytes, path)
    with open_zip(path) as archive:
        return _read_set(archive.namelist(), archive.read, path)


def _key(name: str) -> str:
    return name.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".gz")


def _read_set(names: Iterable[str], read_fn: Callable[[str], bytes], path: Path) -> list[nx.Graph]:
    visible = [name for name in names if not _key(name).startswith(".")]
    stems = [_key(name).removesuffix(_EDGES) for name in visible if _key(name).endswith(_EDGES)]
    if len(stems) != 1:
        raise InputError(
            f"{path} has {len(stems)} files called NAME_A.txt, but a TU data set has one. "
            "Keep each set apart, and unpack a zip of other graph files."
        )
    files = {_key(name): name for name in visible}

    def table(part: str, rows: int | None = None) -> np.ndarray | None:
        if (name := files.get(f"{stems[0]}_{part}.txt")) is None:
            return None
        where = f"{path}: {Path(name).name}"
        values = _numbers(read_fn(name), "attributes" not in part, where)
        if rows is not None and len(values) != rows:
            raise InputError(f"{where} has {len(values):,} lines, not {rows:,}; copy it again.")
        return values

    def annotations(scope: str, rows: int) -> list[dict]:
        columns = {}
        if (labels := table(f"{scope}_labels", rows)) is not None:
            single = labels.shape[1] == 1
            columns["label"] = labels[:, 0].tolist() if single else [*map(tuple, labels.tolist())]
        if (attributes := table(f"{scope}_attributes", rows)) is not None:
            columns["attributes"] = attributes.tolist()
        return [{name: values[row] for name, values in columns.items()} for row in range(rows)]

    owners, edges = table("graph_indicator"), table("a")
    if owners is None or edges is None:
        raise InputError(f"{path} lacks NAME{_OWNERS}, which says what graph each node is in.")
    if not len(owners) or owners.shape[1] != 1 or owners.min() < 1:
        raise InputError(f"{path}: NAME{_OWNERS} must hold a graph's number, from 1, on each line.")
    check_size(max(len(owners), int(owners.max())), len(edges), path)
    owners, edges = owners[:, 0] - 1, _checked(edges, owners[:, 0], path)

    # Only the classes can reveal graphs without nodes at the end of a set.
    classes = table("graph_labels")
    count = max(int(owners.max()) + 1, 0 if classes is None else len(classes))
    graphs = [nx.DiGraph(**data) for data in annotations("graph", count)]
    places = []
    for owner, data in zip(owners.tolist(), annotations("node", len(owners)), strict=True):
        places.append((graphs[owner], len(graphs[owner])))
        graphs[owner].add_node(places[-1][1], **data)
    for (u, v), data in zip(edges.tolist(), annotations("edge", len(edges)), strict=True):
        (graph, source), (_, target) = places[u], places[v]
        if graph.get_edge_data(source, target, data) != data:
            raise InputError(f"{path} lists edge {u + 1}, {v + 1} twice, differently; keep one.")
        graph.add_edge(source, target, **data)
    return settle_direction(graphs)


def _numbers(data: bytes, whole: bool, where: str) -> np.ndarray:
    try:
        text = data.decode("utf-8-sig").replace(",", " ")
        with warnings.catch_warnings(action="ignore"):  # that an empty file is empty
            values = np.loadtxt(io.StringIO(text, newline=None), comments="# ", ndmin=2)
    except ValueError as error:
        cause = str(error).partition("; use")[0].rstrip(".")
        raise InputError(f"{where} must be numbers and commas, in ASCII: {cause}.") from None
    if whole and not ((abs(values) < 2**53) & (values == values.round())).all():
        raise InputError(f"{where} must hold whole numbers.")
    return values.astype(np.int64) if whole else values


def _checked(edges: np.ndarray, owners: np.ndarray, path: Path) -> np.ndarray:
    """Return the edges with nodes counted from 0."""
    if not len(edges):
        raise InputError(f"{path}: NAME_A.txt holds no edges; copy it again.")
    if edges.shape[1] != 2:
        raise InputError(f"{path}: NAME_A.txt must hold two node numbers on each line.")
    if len(stray := edges[(edges < 1) | (edges > len(owners))]):
        raise InputError(
            f"{path}: an edge names node {stray[0]}, but nodes are 1 to {len(owners)}."
        )
    if len(across := edges[owners[edges[:, 0] - 1] != owners[edges[:, 1] - 1]]):
        raise InputError(f"{path}: edge {across[0, 0]}, {across[0, 1]} joins two different graphs.")
    return edges - 1
