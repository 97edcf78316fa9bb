"""Train both methods on built-in data, and draw the README's picture from the results."""

import io
from pathlib import Path

import networkx as nx
import numpy as np
from matplotlib.figure import Figure, SubFigure
from PIL import Image
from sklearn.preprocessing import normalize

import gnf_jax as gj
from gnf_jax.data.records import NodeData
from gnf_jax.report.canvas import BLUE, ORANGE

PATH = Path(__file__).parent.parent / "docs" / "picture.png"
ROWS, LABELS_PER_CLASS, GRAPHS_SHOWN = 500, 3, 4
CENTRED = {"ha": "center", "va": "center"}


def draw_labelling(panel: SubFigure, classifier: gj.LDSClassifier, truth: np.ndarray) -> None:
    graph, predicted, given = classifier.graph_, classifier.transduction_, classifier.labelled_
    accuracy = np.mean((predicted == truth)[~given])
    _heading(
        panel,
        f"A learned graph labels {len(truth)} handwritten digits",
        f"Numbers: the {given.sum()} given labels. Colours: predictions, {accuracy:.0%} right.",
    )
    # Nodes are placed by where random walks on the graph end, and not by their classes.
    walks = np.linalg.matrix_power(normalize(graph, "l1").toarray(), 8)
    colours = {digit: f"C{digit}" for digit in classifier.classes_}
    ax = panel.add_axes((0, 0, 1, 0.88))
    gj.report.plot_probable_edges(graph, np.sqrt(walks), predicted, colours, ax).margins(0.03)
    edges, nodes = ax.collections
    edges.set(linewidth=0.9)
    for place, digit in zip(nodes.get_offsets()[given], truth[given], strict=True):
        disc = {"boxstyle": "circle, pad=0.2", "facecolor": colours[digit], "edgecolor": "white"}
        ax.text(*place, digit, c="white", size=7.5, weight="bold", bbox=disc, **CENTRED)


def draw_generation(panel: SubFigure, real: list[nx.Graph], samples: list[nx.Graph]) -> None:
    _heading(
        panel, "A flow generates new graphs", "The first samples, unfiltered, beside real graphs."
    )
    grid = panel.subplots(GRAPHS_SHOWN, 2, gridspec_kw={"top": 0.8, "bottom": 0.01, "hspace": 0})
    sides = ("Real", real, BLUE), ("Generated", samples, ORANGE)
    for column, (name, graphs, colour) in zip(grid.T, sides, strict=True):
        column[0].set_title(name, color=colour, size=11, weight="bold")
        for ax, graph in zip(column, sorted(graphs[:GRAPHS_SHOWN], key=len), strict=True):
            edges, nodes = gj.report.plot_graph(graph, {None: colour}, ax=ax).collections
            edges.set(linewidth=0.6)
            nodes.set(sizes=[22])


def _heading(panel: SubFigure, title: str, note: str) -> None:
    panel.text(0.5, 0.945, title, size=13, weight="bold", ha="center", color="#1a202c")
    panel.text(0.5, 0.9, note, size=10, ha="center", color="#4a5568")


def main() -> None:
    whole = gj.datasets.load("digits")
    digits = NodeData(whole.features[:ROWS], whole.labels[:ROWS])
    visible = digits.visible_labels(digits.test_rows(LABELS_PER_CLASS, seed=0))
    classifier = gj.LDSClassifier(verdict=False, verbose=True).fit(digits.features, visible)
    real = gj.datasets.load("community")
    generator = gj.GraphGenerator(steps=4000, verbose=True).fit(real)

    figure, png = Figure((10.5, 5.2), dpi=160), io.BytesIO()
    left, right = figure.subfigures(1, 2, width_ratios=(6, 5))
    draw_labelling(left, classifier, digits.labels)
    draw_generation(right, real, generator.sample(GRAPHS_SHOWN))
    figure.savefig(png)
    paletted = Image.open(png).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1)
    paletted.save(PATH, optimize=True)  # a much smaller file


if __name__ == "__main__":
    main()
