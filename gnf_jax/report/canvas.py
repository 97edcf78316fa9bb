"""Where plots go: onto given or new axes, or into a self-contained page."""

import base64
import io
import math
from collections.abc import Callable, Mapping
from typing import Any

import jinja2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#2b6cb0", "#dd6b20", "#a0a7b1"


def axes(ax: Axes | None) -> Axes:
    """Return `ax` or, for None, the axes of a new pyplot figure, which a notebook will show."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend_above(ax: Axes) -> None:
    """Put the legend in one row where it hides no data."""
    tight = {"borderpad": 0, "columnspacing": 1.2, "handletextpad": 0.4}
    ax.legend(frameon=False, ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1), **tight)


def overlay(bins: np.ndarray, heights: Mapping[str, np.ndarray], ax: Axes) -> Axes:
    """Draw two named histograms: the first filled in blue, the second outlined in orange."""
    (under, filled), (over, outlined) = heights.items()
    ax.stairs(filled, bins, fill=True, color=BLUE, alpha=0.35, label=under)
    ax.stairs(outlined, bins, color=ORANGE, linewidth=1.8, label=over)
    legend_above(ax)
    return ax


def image(
    plot_fn: Callable[..., Axes], *args: Any, inches: tuple[float, float] = (3.8, 2.7)
) -> str:
    """Return `plot_fn(*args)` as a PNG in a data URL, without pyplot or a display."""
    figure, png = Figure(inches, dpi=150), io.BytesIO()
    ax = plot_fn(*args, ax=figure.subplots())
    if ax.axison:
        figure.set_layout_engine("constrained")
    else:
        ax.set_position((0, 0, 1, 1))
    figure.savefig(png, format="png", dpi="figure", metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def render(template: str, **values: Any) -> str:
    """Fill in one of the package's templates, escaping every value."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(spelled=_spelled, percent=_percent)
    return environment.get_template(template).render(values)


def _spelled(value: Any) -> str:
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _percent(share: float | None) -> str:
    return "–" if share is None or math.isnan(share) else f"{share:.1%}"
