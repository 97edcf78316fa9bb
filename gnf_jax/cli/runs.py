"""What commands read and write: model folders, the checkpoints beside them, and CSV files."""

import contextlib
import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from gnf_jax.errors import InputError

Model = TypeVar("Model")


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


def publish(
    out: Path, model: Any, metrics: dict[str, Any], page: str, **writers: Callable[[Path], None]
) -> None:
    """Write a model, its metrics, its report and each writer's CSV file, whole or not at all."""
    from gnf_jax.data.files import staged

    with staged(out) as draft:
        model.save(draft)
        (draft / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
        (draft / "report.html").write_text(page, encoding="utf-8")
        for name, write_fn in writers.items():
            write_fn(draft / f"{name}.csv")


def load_model(folder: Path, kind: type[Model], command: str) -> Model:
    from gnf_jax.estimators import load

    if not isinstance(model := load(folder), kind):
        raise InputError(f"{folder} holds another kind of model; give a folder from {command}.")
    return model


def check_new_csv(out: Path) -> None:
    from gnf_jax.data.files import check_free

    if check_free(out).suffix.lower() != ".csv":
        raise InputError(f"The results are written as CSV; end the name {out} in .csv.")
