import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import gnf_jax as gj
from gnf_jax.estimators.labelling.default import FOLDS


def test_the_loss_curve_averages_the_folds_away():
    ax = gj.report.plot_label_loss({"loss": np.arange(60) % FOLDS}, Figure().subplots())
    assert np.nanstd(ax.lines[-1].get_ydata()) == 0


def test_the_study_plot_shows_every_trial():
    table = pd.DataFrame(
        {
            "rate": [0.01, 0.1, 1],
            "score": [0.5, 0.7, np.nan],
            "status": ["finished", "stopped", "diverged"],
        }
    )
    ax = Figure().subplots()
    assert gj.report.plot_study(table, "rate", ax) is ax
    trials, _, unscored, best = (line.get_xydata().tolist() for line in ax.lines)
    assert (trials, unscored, best) == ([[0.01, 0.5], [0.1, 0.7]], [[1, 0]], [[0.1, 0.7]])
    assert ax.get_xscale() == "log"
