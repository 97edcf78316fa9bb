"""docs/reference.md lists exactly the names, commands and options that exist."""

import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import gnf_jax as gj
from gnf_jax.cli import COMMANDS, main

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
TEXT = PAGE.read_text("utf-8")
SECTIONS = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", TEXT, re.DOTALL | re.MULTILINE))


def rows(heading):
    """Return, for each cell of each row of a section's table, the first word of each code span."""
    lines = re.findall(r"^\| (`.*) \|$", SECTIONS[heading], re.MULTILINE)
    return [[re.findall(r"`([^` ]+)[^`]*`", cell) for cell in line.split(" | ")] for line in lines]


def listed(heading):
    return {name for row in rows(heading) for name in row[0]}


def test_every_public_name_is_listed():
    public = {"`gj`": set(gj.__all__)}
    for module in pkgutil.iter_modules(gj.__path__):
        package = module.ispkg and importlib.import_module(f"gnf_jax.{module.name}")
        if hasattr(package, "__all__"):
            root = "gj" if module.name in gj.__all__ else "gnf_jax"
            public[f"`{root}.{module.name}`"] = set(package.__all__)
    assert {heading: listed(heading) for heading in SECTIONS if "`" in heading} == public


def test_every_command_is_listed():
    assert listed("Commands") == set(COMMANDS)
    assert {command for row in rows("Options") for command in row[1]} <= set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_listed(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    with pytest.raises(SystemExit):
        main([command, "--help"])
    text = re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out)
    real = set(re.findall(r"(?:^\W? |, )(--?[a-z][a-z-]*)", text, re.MULTILINE)) - {"-h", "--help"}
    documented = {option for row in rows("Options") if command in row[1] for option in row[0]}
    assert documented <= real

    def switches(options):  # either of --labels and --no-labels stands for both
        return {option.replace("--no-", "--") for option in options}

    assert switches(documented) == switches(real)


def test_links_lead_somewhere():
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", TEXT):
        text = (PAGE.parent / (target or PAGE.name)).read_text("utf-8")
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]
        assert not anchor or anchor in anchors, f"{target}#{anchor}"
