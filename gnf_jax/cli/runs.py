"""A training command's output folder, and the checkpoints beside it."""

import contextlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gnf_jax.errors import InputError


@contextlib.contextmanager
def resumable(out: Path, resume: bool) -> Iterator[Path]:
    """Check that `out` is free, and yield a checkpoint folder that is removed on success."""
    from gnf_jax.data.files import check_free

    out = check_free(out).absolute()
    checkpoints = out.with_name(f"{out.name}.gnf-jax-checkpoints")
    if checkpoints.exists() and not resume:
        raise InputError(f"{checkpoints} holds an unfinished run; add --resume, or remove it.")
    yield checkpoints
    shutil.rmtree(checkpoints)


@contextlib.contextmanager
def publishing(out: Path, model: Any, metrics: dict[str, Any]) -> Iterator[Path]:
    """Yield a draft folder with the model and its metrics, which then becomes `out`."""
    from gnf_jax.data.files import staged

    with staged(out) as draft:
        model.save(draft)
        (draft / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
        yield draft
