"""Data sets by name.

Files are looked for in `$GNF_JAX_DATA`, which is never written to, then in the user's cache.
Failing that they are downloaded to the cache and checked against `checksums.txt`; a file
with no known checksum is never downloaded.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import networkx as nx

from gnf_jax._cache import cache_folder
from gnf_jax.data import synthetic
from gnf_jax.data.graph_files import read_graphs
from gnf_jax.data.planetoid import read_planetoid
from gnf_jax.data.records import NodeData
from gnf_jax.errors import InputError

PLANETOID = ("cora", "citeseer", "pubmed")
SCIKIT_LEARN = {"wine": "load_wine", "cancer": "load_breast_cancer", "digits": "load_digits"}
NAMES = (*PLANETOID, *SCIKIT_LEARN)
PLANETOID_URL = "https://github.com/kimiyoung/planetoid/raw/master/data/"

TU = ("mutag", "enzymes", "proteins")
TU_URL = "https://www.chrsmrrs.com/graphkerneldatasets/"
# Each family, with as many graphs as the published set that it resembles.
GENERATED: dict[str, tuple[Callable[[int], list[nx.Graph]], int]] = {
    "community": (synthetic.community_graphs, 100),
    "ego": (synthetic.ego_graphs, 200),
    "grid": (synthetic.grid_graphs, 100),
    "sbm": (synthetic.sbm_graphs, 200),
    "planar": (synthetic.planar_graphs, 200),
}
GRAPH_NAMES = (*TU, *GENERATED)


def load(name: str) -> Any:
    """Return a set in `NAMES` as `NodeData`, or one in `GRAPH_NAMES` as a list of networkx graphs.

    Those that come with scikit-learn, and the generated ones, need no files.

    >>> load("wine").features.shape
    (178, 13)
    >>> len(load("community"))
    100
    """
    name = name.lower()
    if name in PLANETOID:
        return read_planetoid(name, lambda file: fetch(f"planetoid/{file}", PLANETOID_URL + file))
    if name in SCIKIT_LEARN:
        import sklearn.datasets

        return NodeData(*getattr(sklearn.datasets, SCIKIT_LEARN[name])(return_X_y=True))
    if name in TU:
        return read_graphs(_find_tu(name.upper()))
    if name in GENERATED:
        family_fn, count = GENERATED[name]
        return family_fn(count)
    names = ", ".join(NAMES + GRAPH_NAMES)
    raise InputError(f"There is no data set called {name!r}; choose from {names}.")


def graphs_from(source: str | Path) -> list[nx.Graph]:
    """Return the graphs at a path or, if nothing is there, those of the set with that name."""
    if str(source) and Path(source).exists():
        return read_graphs(source)
    if str(source).lower() in GRAPH_NAMES:
        return load(str(source))
    raise InputError(
        f"{str(source)!r} is no file, folder or collection of graphs; "
        f"give a path, or one of {', '.join(GRAPH_NAMES)}."
    )


def _find_tu(name: str) -> Path:
    roots = [Path(root)] if (root := os.environ.get("GNF_JAX_DATA")) else []
    for folder in (*roots, cache_folder()):
        for path in (folder / "tu" / f"{name}.zip", folder / "tu" / name):
            if path.exists():
                return path
    raise InputError(
        f"{name} is not downloaded for you, as no checksum is known. Save {TU_URL}{name}.zip as "
        f"{cache_folder() / 'tu' / name}.zip, or under tu in the folder that GNF_JAX_DATA names."
    )


def fetch(relative: str, url: str) -> Path:
    """Return the local path of a file listed in `checksums.txt`, downloading it if need be."""
    if (root := os.environ.get("GNF_JAX_DATA")) and (Path(root) / relative).is_file():
        return Path(root) / relative
    import pooch

    cache = pooch.create(cache_folder(), base_url="", urls={relative: url})
    cache.load_registry(Path(__file__).with_name("checksums.txt"))
    try:
        return Path(cache.fetch(relative))
    except (OSError, ValueError) as error:
        cause = "the checksum is wrong" if isinstance(error, ValueError) else type(error).__name__
        raise InputError(
            f"Could not download {url} ({cause}). Save it as {cache_folder() / relative}, "
            f"or as {relative} under the folder that GNF_JAX_DATA names."
        ) from None
