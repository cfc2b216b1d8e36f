"""The numbers in JSON, TOML and YAML files, and where each is written.

The libraries that read JSON and TOML give no positions, so they only check the file and a scan does the rest.
"""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import yaml

from assay.config import parse_json, toml_table, yaml_nodes
from assay.loop.tuner import names
from assay.loop.tuner.comments import MARK
from assay.loop.tuner.setting import Setting
from assay.loop.tuner.yardstick import changes_yardstick, holds_measuring, places_of

LONGEST_LIST = 16  # a longer one is data

_DECIMAL = re.compile(r"[-+]?(?:(?:0|[1-9](?:_?\d){0,30})(?:\.[\d_]*)?|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
# A string that is never closed runs to the end, or each later quote would start that search again.
_TOKEN = re.compile(
    r'''"""(?:[^\\]|\\.)*?(?:"{3,5}|\\?\Z)|'{3}.*?'{3,5}|"(?:[^"\\]|\\.)*+"?|'[^']*'|(?:#|//)[^\r\n]*'''
    r"""|\d{4}-\d\d-\d\d(?:[ Tt]\d\d:[\w:.+-]+)?|\d\d:[\d:.]+|[\w.+-]+|[][{},:=\n]""",
    re.DOTALL,
)


@dataclass
class _Node:
    """A scalar or a collection, and the place where it is written."""

    span: tuple[int, int]
    plain: str = ""  # the text of a scalar without quotes
    children: list[tuple[str | int, int, "_Node"]] = field(default_factory=list)  # key, its position, value


def read_json(file: str, text: str) -> tuple[list[Setting], dict[int, str]]:
    tokens, comments = _scan(text)
    bare = _TOKEN.sub(lambda token: "" if token[0].startswith("//") else token[0], text)
    parse_json(file, bare.removeprefix("\ufeff"))
    tokens = (token for token in tokens if token[0] != "\n")
    return _settings(file, text, [_value(token, tokens) for token in tokens], comments)


def read_toml(file: str, text: str) -> tuple[list[Setting], dict[int, str]]:
    toml_table(file, text.removeprefix("\ufeff"))
    tokens, comments = _scan(text)
    root = table = _Node((0, 0))
    for token in tokens:
        if token[0] == "[":
            table = _Node(token.span())
            root.children.append((_key(token, tokens, "]"), token.start(), table))
        elif token[0] not in ("\n", "]"):
            table.children.append((_key(token, tokens, "="), token.start(), _value(next(tokens), tokens)))
    return _settings(file, text, [root], comments)


def _scan(text: str) -> tuple[Iterator[re.Match[str]], list[re.Match[str]]]:
    """The tokens, and the comments."""
    tokens = []
    comments = []
    for token in _TOKEN.finditer(text):
        if token[0].startswith(("#", "//")):
            comments.append(token)
        else:
            tokens.append(token)
    return iter(tokens), comments


def _key(token: re.Match[str], tokens: Iterator[re.Match[str]], *ends: str) -> str:
    parts = []
    while token[0] not in ends:
        parts.append(token[0].strip("\"'["))
        token = next(tokens)
    return "".join(parts)


def _value(token: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Node:
    node = _Node(token.span(), token[0])
    while token[0] in ("[", "{") and (item := next(tokens))[0] not in ("]", "}"):
        if item[0] in (",", "\n"):
            continue
        if token[0] == "[":
            node.children.append((len(node.children), item.start(), _value(item, tokens)))
        else:
            node.children.append((_key(item, tokens, ":", "="), item.start(), _value(next(tokens), tokens)))
    return node


def read_yaml(file: str, text: str) -> tuple[list[Setting], dict[int, str]]:
    seen: dict[yaml.Node, _Node] = {}  # an alias is the very node that it names
    scalars: list[tuple[int, int]] = []

    def convert(source: yaml.Node) -> _Node:
        if source in seen:
            return seen[source]
        start = source.start_mark.index
        end = source.end_mark.index
        node = seen[source] = _Node((start, end))
        if isinstance(source, yaml.MappingNode):
            for key, value in source.value:
                name = key.value if isinstance(key, yaml.ScalarNode) else "?"
                node.children.append((name, key.start_mark.index, convert(value)))
        elif isinstance(source, yaml.SequenceNode):
            node.children += (
                (i, item.start_mark.index, convert(item)) for i, item in enumerate(source.value)
            )
        elif isinstance(source, yaml.ScalarNode):
            scalars.append(node.span)
            if not source.style and (text[start : start + 1] != "!" or source.tag.endswith(("int", "float"))):
                node.span = (end - len(source.value), end)
                node.plain = source.value
        return node

    roots = [convert(document) for document in yaml_nodes(file, text)]
    edges = sorted(edge for span in scalars for edge in span)
    comments = [mark for mark in MARK.finditer(text) if bisect(edges, mark.start()) % 2 == 0]
    return _settings(file, text, roots, comments)


def _settings(
    file: str, text: str, roots: list[_Node], comments: list[re.Match[str]]
) -> tuple[list[Setting], dict[int, str]]:
    starts = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", text))]
    found: dict[tuple[int, int], Setting | None] = {}
    visited: set[tuple[int, bool, bool]] = set()
    places = places_of(file)

    def visit(node: _Node, name: str, heads: tuple[int, ...], seed: bool, data: bool) -> None:
        # An alias puts one node in several places, and the strictest of them decides.
        if node.children:
            role = (id(node), seed, any(map(holds_measuring, name.split("."))))
            if role in visited:
                return
            visited.add(role)
        if seed:
            found[node.span] = None
        elif _DECIMAL.fullmatch(node.plain):
            digits = node.plain.replace("_", "")
            value = int(digits) if digits.lstrip("+-").isdigit() else float(digits)
            is_yardstick = changes_yardstick(name, far=places)
            prior = 0 if data or is_yardstick or names.is_bookkeeping(name, value) else 1
            line = bisect(starts, node.span[0])
            setting = found.setdefault(
                node.span, Setting(file, name or "value", value, line, node.span, heads, prior=prior)
            )
            if setting and is_yardstick:
                found[node.span] = replace(setting, prior=0)
        for key, at, child in node.children:
            listed = isinstance(key, int)
            visit(
                child,
                f"{name[-200:]}[{key}]" if listed else f"{name[-200:]}.{key}".lstrip("."),
                (*heads, bisect(starts, at)),
                seed or names.is_seed(str(key)),
                data or (listed and len(node.children) > LONGEST_LIST),
            )

    for root in roots:
        visit(root, "", (), False, False)
    by_line = {bisect(starts, comment.start()): comment[0] for comment in comments}
    return [setting for setting in found.values() if setting], by_line
