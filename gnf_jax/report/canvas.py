"""Where plots go: onto given or new axes, or into a self-contained page."""

import base64
import io
from collections.abc import Callable
from typing import Any

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure

REAL, SAMPLED, RANDOM = "#2b6cb0", "#dd6b20", "#a0a7b1"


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
    return environment.get_template(template).render(values)
