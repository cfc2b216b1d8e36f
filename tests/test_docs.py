"""The manual against the product."""

import importlib.util
import re
import runpy
import tomllib
from pathlib import Path

import click
import pytest

from assay.cli import app

ROOT = Path(__file__).resolve().parents[1]
PAGES = [
    page
    for pattern in ("*.md", "docs/*.md", "benchmarks/*.md", "examples/*/README.md")
    for page in sorted(ROOT.glob(pattern))
]


def test_the_reference_lists_every_command_and_key():
    reference = runpy.run_path(str(ROOT / ".ci/reference.py"))["reference"]
    assert (ROOT / "docs/reference.md").read_text() == reference(), "run `make docs`"


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/*.md")), ids=lambda page: page.name)
def test_each_key_and_module_that_a_page_shows_exists(page):
    text = page.read_text()
    known = set(re.findall(r"\w+", (ROOT / "docs/reference.md").read_text()))
    for block in re.findall(r"^```toml\n(?!\[project)(.*?)^```", text, re.MULTILINE | re.DOTALL):
        assert tomllib.loads(block)
        assert set(re.findall(r"^(\w+) =", block, re.MULTILINE)) <= known
    for module in re.findall(
        r"`([a-z_.]+?)(?:\.\*)?`", text.partition("| Under `assay.` |")[2].split("\n\n")[0]
    ):
        assert importlib.util.find_spec(f"assay.{module}"), module


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_command_and_link_that_a_page_shows_exists(page):
    text = page.read_text()
    for line in re.findall(r"(?:^|`)assay ([^`\n#]+)", text, re.MULTILINE):
        command = app
        words = line.split()
        while isinstance(command, click.Group) and words and words[0][0] != "-":
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        options = {
            "--help",
            *(name for each in command.params for name in (*each.opts, *each.secondary_opts)),
        }
        assert {*re.findall(r"(?<![\w-])--[a-z-]+", line)} <= options, line
    for link, anchor in re.findall(r'(?:\]\(|src=")(?!https?:)([\w./-]*)(?:#([\w-]+))?[)"]', text):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                anchor
            )
