"""Zip files, read in memory so that no member's name can reach the disk."""

import contextlib
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from gnf_jax.data.cells import MAX_BYTES
from gnf_jax.errors import InputError


@contextlib.contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Yield an archive of a bearable size, and name any damage that reading it meets."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} holds more than {MAX_BYTES:,} bytes; use a part of it.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is cut short or damaged ({error}); copy it again.") from None
    except RuntimeError as error:  # a password, or a rare kind of compression
        raise InputError(f"Cannot open {path} ({error}); unpack it first.") from None
