"""A file's content as bytes or text. Archives are unpacked in memory, never on the disk."""

import contextlib
import gzip
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import chardet

from gnf_jax.errors import InputError

MAX_BYTES = 2**30
# Tables hold little language to go by: with more candidates, Western text is often misread.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "gb18030", "cp932", "cp949"),
)


def read_bytes(path: str | Path) -> bytes:
    """Return a file's content, unpacked if it is gzipped."""
    with Path(path).open("rb") as file:
        try:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if packed else file).read(MAX_BYTES + 1)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise damaged(path, error) from None
    _check_size(len(data), path)
    return data


def decode(
    data: bytes, path: str | Path, encoding: str | None = None, code_page: str | None = None
) -> tuple[str, str]:
    """Return the text, with accents composed and Unix line ends, and its encoding's name.

    Detection is sure only of Unicode. For other text, a `code_page` is preferred to its guess.
    """
    if not encoding:
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
        encoding = found["encoding"]
        if encoding and code_page and not encoding.startswith(("ascii", "utf")):
            encoding = code_page
    if encoding is None:
        raise InputError(f"{path} is not text, a workbook or Parquet; save it as CSV in UTF-8.")
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path} is not text in {encoding} ({error}); save it in UTF-8.") from None
    text = unicodedata.normalize("NFC", text).replace("\0", "")
    return text.replace("\r\n", "\n").replace("\r", "\n"), encoding


@contextlib.contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Yield an archive of a bearable size, and name any damage that reading it meets."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()), path)
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise damaged(path, error) from None
    except RuntimeError as error:  # a password, or a rare kind of compression
        raise InputError(f"Cannot open {path} ({error}); unpack it first.") from None


def suffix_of(path: Path) -> str:
    """Return the ending that names a file's format, before any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def damaged(path: str | Path, cause: Exception) -> InputError:
    return InputError(f"{path} is cut short or damaged ({cause}); copy it again.")


def _check_size(size: int, path: str | Path) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} holds more than {MAX_BYTES:,} bytes; use a part of it.")
