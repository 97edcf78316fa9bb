"""Data sets by name.

Files are looked for in `$GNF_JAX_DATA`, which is never written to, then in the user's cache.
Failing that they are downloaded to the cache and checked against `checksums.txt`.
"""

import os
from pathlib import Path

import networkx as nx

from gnf_jax.data.graph6 import read_graphs
from gnf_jax.data.planetoid import read_planetoid
from gnf_jax.data.records import NodeData
from gnf_jax.errors import InputError

PLANETOID = ("cora", "citeseer", "pubmed")
SCIKIT_LEARN = {"wine": "load_wine", "cancer": "load_breast_cancer", "digits": "load_digits"}
NAMES = (*PLANETOID, *SCIKIT_LEARN)
PLANETOID_URL = "https://github.com/kimiyoung/planetoid/raw/master/data/"


def load(name: str) -> NodeData:
    """Return one of the sets in `NAMES`. Those that come with scikit-learn need no network.

    >>> load("wine").features.shape
    (178, 13)
    """
    name = name.lower()
    if name in PLANETOID:
        return read_planetoid(name, lambda file: fetch(f"planetoid/{file}", PLANETOID_URL + file))
    if name in SCIKIT_LEARN:
        import sklearn.datasets

        return NodeData(*getattr(sklearn.datasets, SCIKIT_LEARN[name])(return_X_y=True))
    raise InputError(f"There is no data set called {name!r}; choose from {', '.join(NAMES)}.")


def graphs_from(source: str) -> list[nx.Graph]:
    """Return the graphs that a command's argument stands for."""
    return read_graphs(source)


def cache_folder() -> Path:
    """Return where downloads are kept."""
    import platformdirs

    return platformdirs.user_cache_path("gnf_jax")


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
