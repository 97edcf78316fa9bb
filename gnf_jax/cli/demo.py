"""`gnf-jax demo`."""

import tempfile
from pathlib import Path


def demo(seed: int = 0, generator_steps: int = 4000) -> None:
    """Run both methods on built-in data, in about two minutes, and write a report on each.

    Nothing is downloaded, and the reports go to a new temporary folder.

    Args:
        seed: Decides all randomness.
        generator_steps: How long to train the generator.
    """
    import networkx as nx
    import numpy as np

    from gnf_jax.data import datasets
    from gnf_jax.data.synthetic import community_graphs
    from gnf_jax.estimators import GraphGenerator, LDSClassifier
    from gnf_jax.estimators.common import check_seed
    from gnf_jax.estimators.review import review

    check_seed(seed)
    print(
        "1. LDS learns a graph between 178 wines, to label them all from 10 of each kind.",
        flush=True,
    )
    wine = datasets.load("wine")
    test = wine.test_rows(10, seed)
    classifier = LDSClassifier(random_state=seed, verbose=True)
    classifier.fit(wine.features, wine.visible_labels(test))
    accuracy = np.mean(classifier.transduction_[test] == wine.labels[test])
    print(f"   {accuracy:.1%} of the other {len(test)} are labelled correctly.\n")

    print("2. A graph normalizing flow learns to generate graphs of two communities.", flush=True)
    real = community_graphs(100, seed)
    generator = GraphGenerator(steps=generator_steps, random_state=seed, verbose=True).fit(real)
    print()

    def modularity(graph: nx.Graph) -> float:
        halves = nx.community.kernighan_lin_bisection(graph, seed=0)
        return nx.community.modularity(graph, halves) if graph.size() else 0.0

    print(f"   {'mean':8}{'edges':>8}{'clustering':>12}{'connected':>11}{'two-way modularity':>20}")
    for name, graphs in (("real", real), ("sampled", generator.sample(100))):
        measures = nx.number_of_edges, nx.average_clustering, nx.is_connected, modularity
        edges, clustering, connected, split = (np.mean(list(map(fn, graphs))) for fn in measures)
        print(f"   {name:8}{edges:8.1f}{clustering:12.2f}{connected:11.0%}{split:20.2f}")

    print("\nOpen these reports in a browser:")
    folder = Path(tempfile.mkdtemp(prefix="gnf-jax-demo-"))
    for name, page in (("wines", classifier.to_html()), ("graphs", review(generator, real)[1])):
        (folder / f"{name}.html").write_text(page, encoding="utf-8")
        print(f"   {folder / name}.html")
