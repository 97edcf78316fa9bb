"""Writing whole files and folders, or nothing."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from gnf_jax.errors import InputError


def check_free(path: str | Path) -> Path:
    """Raise `InputError` unless `path` is new, or an empty folder, in a place that can hold it."""
    path = Path(path)
    if path.is_symlink() or (path.exists() and (not path.is_dir() or any(path.iterdir()))):
        raise InputError(f"{path} already exists; choose another name, or remove it first.")
    if path.exists() and (path.samefile(".") or path.resolve().is_mount()):
        raise InputError(f"{path} cannot be replaced in one step; name a new folder inside it.")
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"Cannot write {path}: {parent} is not a writable folder.")
    return path


@contextlib.contextmanager
def staged(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path to make a file or folder at; on success, rename it to `path`."""
    path = check_free(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
        draft = Path(scratch) / path.name
        yield draft
        if check_free(path).exists():
            path.rmdir()
        draft.rename(path)
