"""Run a benchmark. Each row is saved as it comes, and `--resume` keeps the saved ones.

Rows are saved under $GNF_JAX_RESULTS, by default benchmarks/results.
"""

import argparse
import importlib
import json
import platform

BENCHMARKS = {
    "all": "product:everything",
    "aggregation": "kernels:aggregation",
    "lds-step": "lds:step",
    "lds-accuracy": "lds:accuracy",
    "lds-paper": "lds_paper:accuracy",
    "lds-paper-graph": "lds_paper:learned_graph",
    "lds-baselines": "same_labels:accuracy",
    "lds-default": "lds_default:accuracy",
    "lds-comparison": "lds_default:comparison",
    "lds-scale": "lds_default:scale",
    "generator": "generator:quality",
    "grevnet-memory": "depth:memory",
    "grevnet-depth": "depth:thousand_steps",
    "grevnet-speed": "speed:against_pyg",
    "grevnet-accuracy": "citations:accuracy",
    "multilabel": "multilabel:inductive",
    "qm9": "qm9:errors",
    "density": "density:likelihoods",
    "tables": "tables:against_pandas",
    "startup": "startup:costs",
    "study": "studies:against_loops",
    "accelerator": "accelerator:everything",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("name", choices=BENCHMARKS)
    parser.add_argument("--json", action="store_true", help="print one JSON object per row")
    parser.add_argument("--resume", action="store_true", help="reuse rows that are already saved")
    parser.add_argument("--only", default="", help="run only the rows whose name contains this")
    options = parser.parse_args()

    import jax

    from benchmarks.timing import results_folder

    module, function = BENCHMARKS[options.name].split(":")
    cases = getattr(importlib.import_module(f"benchmarks.{module}"), function)
    machine = {
        "device": jax.devices()[0].device_kind,
        "jax": jax.__version__,
        "python": platform.python_version(),
    }
    folder = results_folder(options.name)
    folder.mkdir(parents=True, exist_ok=True)
    if not options.json:
        print(_text(machine))
    chosen = [(case, fn) for case, fn in cases() if options.only.lower() in case.lower()]
    if not chosen:
        parser.error(f"no row's name contains {options.only!r}")
    for case, measure_fn in chosen:
        path = folder / f"{case.replace(' ', '_')} on {machine['device']}.json"
        if not (options.resume and path.exists()):
            path.write_text(json.dumps({"case": case, **measure_fn(), **machine}, default=float))
        row = json.loads(path.read_text())
        figures = {name: value for name, value in row.items() if name not in {"case", *machine}}
        print(json.dumps(row) if options.json else f"{case}: {_text(figures)}", flush=True)


def _text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_text(item)}" for name, item in value.items())
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


main()
