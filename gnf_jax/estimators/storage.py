"""Saved models: a folder with `manifest.json` and `arrays.safetensors`, and no pickle."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from flax import traverse_util

from gnf_jax.data.files import staged
from gnf_jax.errors import InputError

FORMAT_VERSION = 1
_MANIFEST, _ARRAYS = "manifest.json", "arrays.safetensors"


class Saved(NamedTuple):
    """A model as plain values: JSON for its settings and attributes, and nested dicts of arrays."""

    kind: str
    settings: dict[str, Any]
    attributes: dict[str, Any]
    arrays: dict[str, Any]


def write_model(saved: Saved, folder: str | Path) -> None:
    """Write a new folder, whole or not at all."""
    flat = traverse_util.flatten_dict(saved.arrays, sep="/")
    # safetensors writes an array's memory as it lies, which would scramble a strided one.
    payload = safetensors.numpy.save({name: np.array(x, order="C") for name, x in flat.items()})
    manifest = {
        "format_version": FORMAT_VERSION,
        "kind": saved.kind,
        "settings": saved.settings,
        "attributes": saved.attributes,
        "sha256": hashlib.sha256(payload).hexdigest(),
    }
    text = json.dumps(manifest, indent=2, default=_plain)
    with staged(folder) as draft:
        draft.mkdir()
        (draft / _ARRAYS).write_bytes(payload)
        (draft / _MANIFEST).write_text(text + "\n", encoding="utf-8")


def read_model(folder: str | Path) -> Saved:
    folder = Path(folder)
    if not (folder / _MANIFEST).is_file():
        raise InputError(f"{folder} is not a saved model: it has no {_MANIFEST}.")
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        newer = manifest["format_version"] > FORMAT_VERSION
        if not newer:
            payload = (folder / _ARRAYS).read_bytes()
            if hashlib.sha256(payload).hexdigest() != manifest["sha256"]:
                raise ValueError(f"{_ARRAYS} does not match its checksum")
            arrays = traverse_util.unflatten_dict(safetensors.numpy.load(payload), sep="/")
            return Saved(manifest["kind"], manifest["settings"], manifest["attributes"], arrays)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"The model in {folder} is damaged ({error}); copy it again.") from None
    raise InputError(f"The model in {folder} was saved by a newer gnf_jax; upgrade to open it.")


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    raise InputError(f"Cannot save {value!r}; labels and settings must be numbers or text.")
