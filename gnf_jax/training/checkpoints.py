"""Resumable state on disk, with Orbax."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from gnf_jax.errors import InputError
from gnf_jax.training.devices import as_key, is_key, to_host


@dataclasses.dataclass(frozen=True)
class Checkpoints:
    """Where and how often a run saves itself. A run that finds a checkpoint continues from it.

    Attributes:
        folder: The folder, which belongs to this run alone.
        seconds: Save after the first chunk that ends this long after the previous save.
        settings: JSON values that must not change on resuming, so that a change can be named.
            Any other change to the algorithm is refused too, but without a name.
    """

    folder: str | Path
    seconds: float = 10.0
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, value: "str | Path | Checkpoints | None") -> "Checkpoints | None":
        return cls(value) if isinstance(value, str | Path) else value

    def within(self, name: str) -> "Checkpoints":
        """Return the checkpoints of one part of a run."""
        return dataclasses.replace(self, folder=Path(self.folder) / name)


def digest(tree: Any) -> str:
    """Return a short fingerprint of a pytree's shapes, types and values."""
    sha = hashlib.sha256()
    for array in _arrays(to_host(tree)):
        sha.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
    return sha.hexdigest()[:16]


def _arrays(tree: Any) -> list[np.ndarray]:
    return [np.asarray(jax.random.key_data(x) if is_key(x) else x) for x in jax.tree.leaves(tree)]


class Store:
    """The latest snapshot of one run. Orbax removes a snapshot only once the next is whole."""

    def __init__(self, checkpoints: Checkpoints, identity: Mapping[str, Any]) -> None:
        import orbax.checkpoint as ocp  # takes a second, so only when it is needed

        self._args = ocp.args
        self._folder = Path(checkpoints.folder).absolute()
        text = json.dumps({**checkpoints.settings, **identity}, default=str)
        self._identity = json.loads(re.sub(" at 0x[0-9a-f]+", "", text))  # addresses do not last
        options = ocp.CheckpointManagerOptions(
            step_prefix="checkpoint",
            max_to_keep=1,
            enable_async_checkpointing=False,
            cleanup_tmp_directories=True,
        )
        self._manager = ocp.CheckpointManager(self._folder, options=options)

    def save(self, tree: Any, notes: Mapping[str, Any]) -> None:
        """Save a pytree of host arrays, and a few JSON values."""
        # Orbax refuses empty arrays; `restore` takes those from its template.
        arrays = {str(i): array for i, array in enumerate(_arrays(tree)) if array.size}
        items = self._args.Composite(
            arrays=self._args.StandardSave(arrays),
            notes=self._args.JsonSave({**notes, "identity": self._identity}),
        )
        try:
            self._manager.save((self._manager.latest_step() or 0) + 1, args=items)
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError
            raise OSError(
                f"Could not write a checkpoint in {self._folder}; the previous one, if any, "
                f"is intact: {error}"
            ) from error

    def restore(self, template: Any) -> tuple[Any, dict[str, Any]] | None:
        """Return the saved pytree and notes, or None if nothing was saved yet."""
        latest = self._manager.latest_step()
        if latest is None:
            return None
        args = self._args
        notes = self._manager.restore(latest, args=args.Composite(notes=args.JsonRestore())).notes
        saved = notes.pop("identity")
        for name, value in self._identity.items():
            if saved.get(name) != value:
                raise InputError(
                    f"Cannot resume from {self._folder}: {name} changed from {saved.get(name)} "
                    f"to {value}. Undo the change, or start afresh in another folder."
                )
        arrays = {str(i): array for i, array in enumerate(_arrays(template))}
        wanted = args.StandardRestore({i: array for i, array in arrays.items() if array.size})
        arrays |= self._manager.restore(latest, args=args.Composite(arrays=wanted)).arrays
        leaves, structure = jax.tree.flatten(template)
        restored = [
            as_key(jax.numpy.asarray(array), like=leaf) if is_key(leaf) else np.array(array)
            for leaf, array in zip(leaves, arrays.values(), strict=True)
        ]
        return jax.tree.unflatten(structure, restored), notes
