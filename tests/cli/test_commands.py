import dataclasses
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import gnf_jax as gj
from gnf_jax.cli import main
from gnf_jax.data.synthetic import community_graphs


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def status_of(command):
    with pytest.raises(SystemExit) as caught:
        main(command.split())
    return caught.value.code


def test_label_writes_its_tables_and_never_sees_test_labels(tmp_path, monkeypatch):
    main(["label", "wine", "--out", "run"])
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    predictions, wine = pd.read_csv("run/predictions.csv"), gj.datasets.load("wine")
    assert list(predictions) == ["id", "label", "confidence"]
    assert predictions.id.tolist() == list(range(178))
    metrics, test = json.loads((tmp_path / "run/metrics.json").read_text()), wine.test_rows(15, 0)
    assert metrics["test_accuracy"] == (predictions.label == wine.labels)[test].mean() > 0.85
    assert metrics["outer_steps"] == 60
    assert metrics["verdict"]["summary"] in (tmp_path / "run/report.html").read_text("utf-8")
    edges = pd.read_csv("run/edges.csv")
    np.testing.assert_allclose(
        gj.load("run").graph_[edges.source, edges.target], edges.probability, 1e-6
    )

    wine.labels[test] = 0
    monkeypatch.setattr(gj.datasets, "load", lambda name: dataclasses.replace(wine, test=test))
    main(["label", "wine", "--verdict", "no", "--out", "other"])
    assert pd.read_csv("other/predictions.csv").equals(predictions)


def test_an_interrupted_run_resumes_to_the_same_result(tmp_path, monkeypatch, capsys):
    command = "label wine --verdict no --max-steps 120 --out"
    main(f"{command} whole".split())
    with monkeypatch.context() as patch:
        patch.setattr(
            "gnf_jax.training.driver._describe", lambda *_: signal.raise_signal(signal.SIGINT)
        )
        assert status_of(f"{command} run") == 130
    assert not (tmp_path / "run").exists()
    assert status_of(f"{command} run") == 2
    assert status_of("label wine --verdict no --max-steps 121 --out run --resume") == 2
    assert "max_steps changed from 120 to 121" in capsys.readouterr().err
    main(f"{command} run --resume".split())
    for name in ("predictions.csv", "edges.csv"):
        assert (tmp_path / "run" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_the_papers_generator_fits_and_samples(tmp_path):
    gj.write_graphs(community_graphs(10), "graphs.g6")
    main(["fit-generator", "graphs.g6", "--preset", "paper", "--steps", "7", "--out", "gen"])
    assert json.loads((tmp_path / "gen/metrics.json").read_text())["steps"] == 7
    main(["sample", "gen", "-n", "12", "--out", "samples.g6"])
    expected = gj.load("gen").sample(12)
    assert [set(g.edges) for g in gj.read_graphs("samples.g6")] == [set(g.edges) for g in expected]


def test_label_can_keep_the_starting_graph_under_another_inner_model():
    options = "--preset paper --model appnp --no-learn-graph --max-steps 3"
    main(f"label wine {options} --out run".split())
    model = gj.load("run")
    assert "bias" in model.params_["params"]["hidden"]  # which the GCN lacks
    assert (model.graph_ != model.start_graph_).nnz == 0


def test_demo_runs_both_methods(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    main(["demo", "--generator-steps", "6"])
    output = capsys.readouterr().out
    assert "labelled correctly" in output
    assert "sampled" in output
    pages = list(tmp_path.glob("gnf-jax-demo-*/*.html"))
    assert len(pages) == 2
    assert all(str(page) in output and "<img" in page.read_text("utf-8") for page in pages)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("label nothing --out run", "choose from cora"),
        ("label wine --out taken", "already exists"),
        ("label wine --out taken/inside", "not a writable folder"),
        ("label wine --out run --seed x", "--seed"),
        ("label wine --out run --seed -1", "seed must be"),
        ("label wine --out run --labels-per-class 1 --preset paper", "label more rows"),
        ("label wine --out run --model appnp", "paper"),
        ("label wine", "--out"),
        ("fit-generator missing.g6 --out gen", "missing.g6"),
        ("fit-generator taken --out gen", "format of taken"),
        ("sample . --out samples.g6", "not a saved model"),
        ("predict . taken --out labels.csv", "not a saved model"),
        ("score . community --out scores.g6", ".csv"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(tmp_path, capsys, command, message):
    (tmp_path / "taken").write_text("1,2")
    assert status_of(command) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import gnf_jax.cli", {"jax", "numpy"}),
        ("import gnf_jax as gj; gj.GraphFlow, gj.lds, gj.fit", {"pandas", "sklearn", "matplotlib"}),
    ],
)
def test_imports_stay_light(code, unwanted):
    output = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not unwanted & set(output.split())


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the cache only on Linux")
def test_a_repeated_command_compiles_nothing_slow(tmp_path):
    def cached_after(out):
        command = [
            sys.executable,
            "-m",
            "gnf_jax",
            "label",
            "wine",
            "--verdict",
            "no",
            "--out",
            out,
        ]
        settings = {"XDG_CACHE_HOME": str(tmp_path), "JAX_LOG_COMPILES": "1"}
        log = subprocess.run(command, env=os.environ | settings, capture_output=True, check=True)
        return b"cache hit for 'jit_advance'" in log.stderr

    assert (cached_after("first"), cached_after("second")) == (False, True)
    assert any((tmp_path / "gnf_jax/compiled").iterdir())
