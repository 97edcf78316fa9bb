import json
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gnf_jax as gj
from gnf_jax.cli import main

CLASSES = np.repeat(["-1", "=1+1", "None"], 20)
SHOWN = np.arange(60) % 2 == 0
TABLE = pd.DataFrame(
    {
        "tag": ["@home", *(f"{i:03}" for i in range(59, 0, -1))],
        "line": np.arange(1, 61),
        "size": np.repeat([1, 5, 9], 20) + np.random.default_rng(0).normal(0, 0.3, 60).round(2),
        "place": np.repeat(["Köln", "Zürich", "Málaga"], 20),
        "kind": np.where(SHOWN, CLASSES, ""),
    }
)


@pytest.fixture(autouse=True)
def in_folder_with_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("table.csv", index=False)
    Path("links.csv").write_text("source,target\n007,009\n009,007\n057,058\n")


def results(name):
    return pd.read_csv(name, dtype="str", na_filter=False)


def test_a_file_is_labelled_under_its_own_ids_however_it_is_saved(capsys):
    options = "--target kind --id tag --edges links.csv --out"
    main(f"label table.csv {options} run".split())
    assert "Left out: 'line' (id)" in capsys.readouterr().out
    predictions = results("run/predictions.csv")
    assert predictions.id.tolist() == ["'@home", *TABLE.tag[1:]]
    assert predictions.label.tolist() == np.repeat(["-1", "'=1+1", "None"], 20).tolist()
    edges = results("run/edges.csv").set_index(["source", "target"]).probability.astype(float)
    assert {("009", "007"), ("058", "057")} < set(edges.index)

    metrics, model = json.loads(Path("run/metrics.json").read_text()), gj.load("run")
    assert (metrics["given_edges_read"], metrics["given_pairs"]) == (3, 2)
    assert metrics["columns"] == model.encoder_.describe()
    features = model.encoder_.transform(pd.DataFrame({"size": [5.0], "place": ["KÖLN"]}))
    size = (5 - TABLE["size"].mean()) / TABLE["size"].std(ddof=0)
    np.testing.assert_allclose(features, [[1, 0, 0, size]], atol=1e-6)

    other = TABLE.iloc[:, ::-1].rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",")
    Path("other.txt").write_text(f"Survey\n\n{other}", encoding="utf-16")
    main(f"label other.txt {options} again".split())
    for name in ("predictions.csv", "edges.csv"):
        assert Path("again", name).read_bytes() == Path("run", name).read_bytes()


def test_predict_reads_new_rows_as_training_did(capsys):
    """Only the codes tell the classes apart, and alone they would read as numbers."""
    codes = np.repeat(["1.50", "1.5", "x"], 20)
    TABLE.assign(place=codes, size=np.arange(60) % 5).to_csv("codes.csv", index=False)
    main(["label", "codes.csv", "--target", "kind", "--id", "tag", "--out", "run"])
    Path("new.csv").write_text("SIZE;Place;notes;Tag\n2,5;1.50;1;007\n?;1.5;oops;=2\n")
    main(["predict", "run", "new.csv", "--out", "labels.csv"])
    predictions = results("labels.csv")
    assert predictions[["id", "label"]].to_numpy().tolist() == [["007", "-1"], ["'=2", "'=1+1"]]
    rows = pd.DataFrame({"size": [2.5, None], "place": ["1.50", "1.5"]})
    expected = gj.load("run").predict_proba(rows).max(1)
    np.testing.assert_allclose(predictions.confidence.astype(float), expected)

    Path("short.csv").write_text("size,tag\n1,a\n")
    for command, message in [
        ("predict run short.csv --out other.csv", "no column 'place'"),
        ("predict run new.csv --out labels.csv", "already exists"),
        ("sample run --out graphs.g6", "folder from fit-generator"),
    ]:
        with pytest.raises(SystemExit):
            main(command.split())
        assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("absent.csv", "absent.csv: No such file"),
        ("table.csv", "--target; choose from 'tag'"),
        ("table.csv --target sort", "no column 'sort'"),
        ("table.csv --target size --id tag", "continuous"),
        ("table.csv --target tag", "not of ids"),
        ("table.csv --target kind --id place", "Row 3 repeats the id 'Köln'"),
        ("table.csv --target kind --id line --ignore tag --edges links.csv", "node '007' matches"),
        ("table.csv --target kind --ignore tag --edges links.csv", "--id 'line'"),
        ("wine --target kind", "no file wine"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(tmp_path, capsys, options, message):
    with pytest.raises(SystemExit) as caught:
        main(f"label {options} --out run".split())
    (line,) = capsys.readouterr().err.splitlines()
    assert (caught.value.code, message in line) == (2, True), line
    assert {path.name for path in tmp_path.iterdir()} == {"table.csv", "links.csv"}


def test_many_labels_keep_the_block_within_its_budget(monkeypatch, capsys):
    def stop_before_compiling(algorithm, problem, *_, **__):
        raise gj.InputError(f"A block of {problem.pairs.owned.shape}.")

    monkeypatch.setattr("gnf_jax.estimators.common.fit", stop_before_compiling)
    Path("full.csv").write_text("size,label\n" + "1,a\n2,b\n" * 2048)
    with pytest.raises(SystemExit):
        main(["label", "full.csv", "--preset", "paper", "--out", "run"])
    output = capsys.readouterr()
    assert "Every row has a label" in output.out
    assert "(2048, 4096)" in output.err


def inspected(arguments, capsys):
    main(["inspect", *arguments.split()])
    return " ".join(capsys.readouterr().out.split())


def test_inspect_shows_a_table(capsys):
    output = inspected("table.csv --target kind --id tag", capsys)
    assert "separator ','" in output
    assert "place categorical 0 Köln, Zürich, Málaga one-hot, 3 categories" in output
    assert "30 rows are labelled, in 3 classes" in output
    assert "in 2 classes" in inspected("table.csv --target kind --id tag --unlabeled None", capsys)


def test_inspect_shows_graphs(capsys):
    gj.write_graphs([nx.path_graph(4), nx.empty_graph(2)], "graphs.g6")
    output = inspected("graphs.g6", capsys)
    assert "2 graphs" in output
    assert "nodes 6 2 4 edges 3 0 3" in output
    assert "nodes 4 4 4" in inspected("links.csv --graph", capsys)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["1,100", "1,500", "1,900"], "--decimal ,"),
        (["řeka", "čaj", "ještěr"], "--encoding cp1250"),
        (["Poor", "Good", "Average"], ""),
    ],
)
def test_predict_remembers_how_the_first_file_was_read(cells, options):
    old = pd.DataFrame({"x": np.repeat(cells, 20), "label": np.repeat(["a", "b", "c"], 20)})
    old.to_csv("old.csv", index=False, encoding="cp1250")
    old[::20].to_csv("new.csv", index=False, encoding="cp1250")
    main(f"label old.csv {options} --verdict no --out run".split())
    main(["predict", "run", "new.csv", "--out", "labels.csv"])
    assert results("labels.csv").label.tolist() == ["a", "b", "c"]


def test_the_advice_on_ambiguous_dates_can_be_followed(capsys):
    days = [f"0{1 + i % 3}/0{4 + i % 5}/2024" for i in range(60)]
    TABLE[["size", "kind"]].assign(day=days).to_csv("dates.csv", index=False)
    with pytest.raises(SystemExit):
        main(["inspect", "dates.csv", "--target", "kind"])
    options = re.findall(r"--[a-z-]*day-first", capsys.readouterr().err)
    assert len(options) == 2
    for option in options:
        main(["inspect", "dates.csv", "--target", "kind", option])
        with pytest.raises(SystemExit):
            main(["predict", ".", "dates.csv", "--out", "new.csv", option])
        assert "not a saved model" in capsys.readouterr().err
