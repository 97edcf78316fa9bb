"""Each page's `python` blocks, and each notebook's cells, run in order as one program."""

import json
import re
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parent.parent


def code_of(path):
    text = path.read_text("utf-8")
    if path.suffix == ".md":
        return "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    cells = json.loads(text)["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")


PAGES = [
    path
    for pattern in ("*.md", "docs/*.md", "notebooks/*.ipynb")
    for path in sorted(ROOT.glob(pattern))
]


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda path: path.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GNF_JAX_QUICK", "1")
    matplotlib.use("agg")
    exec(compile(code_of(page), page.name, "exec"), {"__name__": __name__})
