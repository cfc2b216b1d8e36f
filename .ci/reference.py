"""Prints docs/reference.md: every command, and every key of the files that users write, from the source."""

import importlib
import json
import typing

import click

from assay.agents.spec import AgentSpec
from assay.cli import app
from assay.cli.tooling import SHAPES
from assay.config import Section
from assay.judges.spec import JudgeSpec
from assay.models.spec import ModelSpec
from assay.sandbox.spec import SandboxSpec

INTRODUCTION = """# Reference

`make docs` writes this page from the source.

## Commands

`DIR` is the job's folder, by default the current one. `--help` explains each option.
With `--json` only JSON goes to standard output: allow for new fields and values, and null for an unknown number.
Exit status: 0 done, 1 a check failed or the job could not go on, 2 bad input, 130 interrupted.
"""
KEYS = """## Keys

An unknown key is an error. Paths are globs from the file's folder: `*.py` is the top level,
`src/**/*.py` goes deeper, and a folder stands for all that is in it.
Times are seconds, or written `"90s"`, `"5m"` or `"1h30m"`.
"""
# Tables that several files have. The most specific comes first.
SHARED = {AgentSpec: "An agent", JudgeSpec: "A judge", ModelSpec: "A model", SandboxSpec: "A sandbox"}


def table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


def commands(group=app, path="assay"):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")
        elif group is app or command is not app.commands.get(name):
            yield f"{path} {name}", command


def command_row(path, command):
    context = click.Context(command)
    words = [path]
    for parameter in command.params:
        if isinstance(parameter, click.Argument):
            words.append(parameter.make_metavar(context))
        else:
            word = parameter.get_help_record(context)[0].rpartition(", ")[2]
            words.append(word if parameter.required else f"[{word}]")
    return [f"`{' '.join(words)}`", " ".join(command.help.partition("\n\n")[0].split())]


def parts_of(annotation):
    yield annotation
    for argument in typing.get_args(annotation):
        yield from parts_of(argument)


def shared_base(section):
    return next((base for base in SHARED if issubclass(section, base)), None)


def link(section):
    title = SHARED[section]
    return f"[{title.lower()}](#{title.lower().replace(' ', '-')})"


def default_of(field):
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value is None or isinstance(value, Section) or value in ("", [], {}):
        return ""
    return f"`{json.dumps(value)}`"


def key_rows(section, base=None, prefix=""):
    """Without the keys that it has from `base`."""
    for name, field in section.model_fields.items():
        if base and name in base.model_fields:
            continue
        parts = list(parts_of(field.annotation))
        inner = [part for part in parts if isinstance(part, type) and issubclass(part, Section)]
        is_named = bool(inner) and any(typing.get_origin(part) is dict for part in parts)
        key = prefix + name + (".NAME" if is_named else "")
        words = (field.description or "").split()
        words += [f"It has the keys of {link(each)}." for each in map(shared_base, inner) if each]
        if typing.get_origin(field.annotation) is typing.Literal:
            words.append("One of " + ", ".join(f"`{choice}`" for choice in parts[1:]) + ".")
        assert words or inner, f"{section.__name__}.{name} has no docstring"
        if words:
            yield [f"`{key}`", default_of(field), " ".join(words)]
        for each in inner:
            yield from key_rows(each, shared_base(each), f"{key}.")


def reference():
    blocks = [INTRODUCTION, table(["Command", "Does"], [command_row(*each) for each in commands()]), KEYS]
    head = ["Key", "Default", "Meaning"]
    for file, path in SHAPES.items():
        module, _, name = path.rpartition(".")
        blocks += [f"### {file}\n", table(head, key_rows(getattr(importlib.import_module(module), name)))]
    for section, title in SHARED.items():
        base = shared_base(section.__base__)
        blocks.append(f"### {title}\n" + (f"\nIt also has the keys of {link(base)}.\n" if base else ""))
        blocks.append(table(head, key_rows(section, base)))
    return "\n".join(blocks)


if __name__ == "__main__":
    print(reference(), end="")
