import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import gnf_jax as gj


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
