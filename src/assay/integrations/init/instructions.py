"""What another loop's instructions say, in prose, about the goal and the direction of a metric.

Only set phrases count, and each answer comes with its place, so that the user can check it.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from assay.config import read_text

MAX_STATEMENT = 2000  # characters that are looked at
NAME = r"[A-Za-z_][\w@]*(?:[./-]\w+)*"
ITEM = re.compile(r"\s*(?:[-*+|]|\d+[.)])\s+")
# Instructions to run experiments, to keep a log, and never to stop.
DRIVES_ITSELF = re.compile(r"(?i)for ?ever|never stop|do not stop|don't stop|\w_experiment\b")

AIM = r"lowest|smallest|minimi[sz](?:e|ing)|highest|largest|maximi[sz](?:e|ing)"
COMPARED = r"lower|smaller|less|fewer|higher|larger|greater|bigger|more"
BETTER = rf"\b(?:(?:{COMPARED})(?: values?)? ?(?:is|are|=)? ?better|improve[sd]? \((?:{COMPARED})\b)"
TAGGED = r"[(,:—] ?(?:lower|higher|minimi[sz]e|maximi[sz]e) ?(?:[),.;]|$)|[↓↑]"
DOWNWARDS = re.compile(r"(?i)lowe|small|minimi|less|fewer|↓")
FILLER = r"(?:(?:the|possible|final|mean|average|overall|validation|val|test) )*"


class Instructed(NamedTuple):
    value: str
    place: str


@dataclass
class Instruction:
    """A paragraph, an item of a list or a line of code, without its emphasis."""

    text: str
    place: str
    heading: str
    lead_in: str  # the line before its list, such as "You may edit:"
    is_code: bool = False

    @property
    def words(self) -> str:
        return self.text[:MAX_STATEMENT].replace("`", "")


def read_statements(folder: Path, name: str) -> list[Instruction]:
    """Of a Markdown file, or of the comments in a shell script."""
    statements: list[Instruction] = []
    heading = ""
    lead_in = ""
    in_code = False
    may_continue = False
    for number, line in enumerate(read_text(folder / name).splitlines(), 1):
        if name.endswith(".sh"):
            line = "- " + line.lstrip("# ") if line.startswith("#") else ""
        text = re.sub(r"(?<![/\w])\*\*(?![/*])|(?<![/*])\*\*(?!/)", "", line).strip()
        item = ITEM.match(line)
        if text.startswith("```"):
            in_code = not in_code
        elif in_code and statements and statements[-1].is_code and statements[-1].text.endswith("\\"):
            statements[-1].text = statements[-1].text[:-1] + text
        elif in_code:
            statements.append(Instruction(text, f"{name}:{number}", heading, lead_in, is_code=True))
        elif text.startswith("#"):
            heading = text.lstrip("# ")
            lead_in = ""
        elif text and may_continue and not item:
            statements[-1].text += f" {text}"
            continue
        elif text:
            if not item:
                lead_in = ""
            statements.append(
                Instruction(
                    ITEM.sub("", text, count=1) if item else text, f"{name}:{number}", heading, lead_in
                )
            )
            may_continue = not text.endswith(":")
            if not item and not may_continue:
                lead_in = text
            continue
        may_continue = False
    return statements


def read_sections(folder: Path, name: str, titles: str) -> str:
    """The text under the headings that match, less the lines that tell an agent to run a loop of its own."""
    _, *parts = re.split(r"^##[ \t]+(.+)$", read_text(folder / name), flags=re.MULTILINE)
    bodies = [
        body.strip()
        for title, body in zip(parts[::2], parts[1::2], strict=True)
        if re.match(rf"(?i)\W*(?:\d+\W+)?(?:the )?(?:{titles})\b", title)
    ]
    lines = "\n\n".join(bodies).splitlines()
    return "\n".join(line for line in lines if not DRIVES_ITSELF.search(line)).strip()


def find_directions(statements: list[Instruction], metric: str) -> list[Instructed]:
    """Each place that says which way this very metric should go."""
    name = r"(?<![\w])" + "[_ ]".join(map(re.escape, metric.split("_"))) + r"(?!\w)"
    # What follows the name applies to it only until another name, or another metric's part, begins.
    about_it = r"(?:(?!\w_\w|secondary|[;|] *\w+ *\().){0,160}?"
    phrases = (
        rf"(?i)\b({AIM}) {FILLER}{name}",
        rf"(?i){name}{about_it}({BETTER}|{TAGGED})",
    )
    return [
        Instructed(direction_in(match[1]), statement.place)
        for statement in statements
        for phrase in phrases
        for match in re.finditer(phrase, statement.words)
    ]


def find_lone_directions(statements: list[Instruction]) -> list[Instructed]:
    """Statements that open with the like of "Higher is better", and so apply to the one metric that there is."""
    phrase = rf"(?i)({BETTER})(?:[.!]|$)|direction\W+(lower|higher|minimi[sz]e|maximi[sz]e)\b"
    matches = ((re.match(phrase, statement.words), statement.place) for statement in statements)
    return [Instructed(direction_in(match[0]), place) for match, place in matches if match]


def direction_in(phrase: str) -> str:
    return "min" if DOWNWARDS.search(phrase) else "max"
