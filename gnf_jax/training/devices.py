"""Placing arrays on the devices of one or many hosts."""

from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

AXIS = "devices"


def flatten(mesh: Mesh | None) -> Mesh | None:
    """Line a mesh's devices up along one axis."""
    return None if mesh is None else Mesh(mesh.devices.ravel(), (AXIS,))


def place(tree: Any, mesh: Mesh | None, *, split: bool = False) -> Any:
    """Put values that every host has on the mesh, whole or split along their first axis."""
    if mesh is None:
        return jax.device_put(tree)
    sharding = NamedSharding(mesh, PartitionSpec(AXIS) if split else PartitionSpec())

    def put(leaf: Any) -> jax.Array:
        if is_key(leaf):
            return as_key(put(jax.random.key_data(leaf)), like=leaf)
        value = np.asarray(leaf, jax.dtypes.result_type(leaf))
        return jax.make_array_from_callback(value.shape, sharding, lambda index: value[index])

    return jax.tree.map(put, tree)


def to_host(tree: Any) -> Any:
    """Return whole NumPy arrays, on every host. Keys stay as they are."""

    def get(leaf: Any) -> Any:
        if is_key(leaf):
            return as_key(get(jax.random.key_data(leaf)), like=leaf)
        if isinstance(leaf, jax.Array) and not leaf.is_fully_addressable:
            from jax.experimental import multihost_utils

            return multihost_utils.process_allgather(leaf, tiled=True)
        return np.array(jax.device_get(leaf))  # a view would block the buffer's donation

    return jax.tree.map(get, tree)


def is_key(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array) and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def as_key(data: Any, like: jax.Array) -> jax.Array:
    return jax.random.wrap_key_data(data, impl=jax.random.key_impl(like))


def any_host(flags: list[bool], mesh: Mesh | None) -> list[bool]:
    """Agree on flags that depend on a host's own clock or signals."""
    if mesh is None or not mesh.is_multi_process:
        return flags
    from jax.experimental import multihost_utils

    return multihost_utils.process_allgather(np.array(flags)).any(0).tolist()


def memory_bytes() -> int:
    """Return the memory of one local device."""
    stats = jax.local_devices()[0].memory_stats()
    if stats and "bytes_limit" in stats:
        return stats["bytes_limit"]
    import psutil

    return psutil.virtual_memory().total // jax.local_device_count()
