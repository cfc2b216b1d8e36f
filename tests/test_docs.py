"""The manual against the product. `python tests/test_docs.py` writes docs/commands.md again."""

import re
from pathlib import Path

import click
import pytest

from assay.cli import app

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]
INTRODUCTION = """# Commands

`DIR` is the job's folder, by default the current one. `--help` explains each option.
With `--json` only JSON goes to standard output: allow for new fields and values, and null for an unknown number.
Exit status: 0 done, 1 a check failed or the job could not go on, 2 bad input, 130 interrupted.

| Command | Does |
|---|---|
"""


def commands(group=app, path="assay"):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def reference():
    rows = []
    for path, command in commands():
        context = click.Context(command)
        words = [path]
        for parameter in command.params:
            if isinstance(parameter, click.Argument):
                words.append(parameter.make_metavar(context))
            else:
                word = parameter.get_help_record(context)[0].rpartition(", ")[2]
                words.append(word if parameter.required else f"[{word}]")
        summary = " ".join(command.help.partition("\n\n")[0].split())
        rows.append(f"| `{' '.join(words).replace('|', chr(92) + '|')}` | {summary} |\n")
    return INTRODUCTION + "".join(rows)


def test_the_reference_lists_every_command_and_option():
    assert (ROOT / "docs/commands.md").read_text() == reference()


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


if __name__ == "__main__":
    (ROOT / "docs/commands.md").write_text(reference())
