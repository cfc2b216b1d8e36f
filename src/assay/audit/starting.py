"""`assay audit init`: a first `audit.toml`, and a draft of the claims from the paper's wording. It asks no model."""

import json
import os
import re
from functools import partial
from pathlib import Path

from assay.agents.spec import installed_agent
from assay.audit.folder import AuditFolder
from assay.audit.paper import Paper
from assay.audit.rules.quantities import quantities
from assay.audit.spec import AUDIT_FILE
from assay.errors import BadInput
from assay.text.words import count

CLAIMS_FILE = "claims.txt"
MOST_CLAIMS, LONGEST_CLAIM = 12, 500
CODE_FOLDERS = ("code", "src")
ASSERTING = ("Theorem", "Proposition", "Corollary", "Lemma")

_RESULT = re.compile(
    r"\b(?:we (?:show|find|found|observe|prove|obtain)|results? (?:show|confirm|indicate|highlight)|outperform"
    r"|(?<!to )achiev|(?<!to )reach(?:es)?\b|(?:bett|fast|slow|high|low|larg|small)er than|(?:more|less) \w+ than"
    r"|improv|converge[sd]?\b|(?:in|de)creases? (?:with|as)|scales? (?:as|with)|identical to|shows that"
    r"|(?:varies|ranges?) (?:\w+ )?from)|\d\\?%",
    re.I,
)
_GUESS = re.compile(r"\b(?:may|might|perhaps|possibl[ey]|believe|seems?)\b", re.I)
_MARKUP = re.compile(
    r"\\(?:label|cite(?!t\b|author)\w*|footnote|includegraphics)(?:\[[^\]]{0,80}\])?\{[^{}]{0,300}\}"
    r"|\\(?:begin|end)\{[\w*]{1,40}\}|\\newline\b|~"
)
_AUTHORS = re.compile(r"\\cite(?:t|author)\{([^{}]{0,300})\}")  # these are words of their sentence
_REFERENCE = re.compile(
    r"(?:\b(?:Table|Fig|Eq|Sec|Theorem|Lemma)\w*\.?[~ ])?\\(?:auto|eq|[cC])?ref\{([^{}]{0,100})\}"
)
_SENTENCE_END = re.compile(
    r"(?<!\bFig\.)(?<!\bEq\.)(?<!\bal\.)(?<!\b[a-zA-Z]\.)(?<!\bEqn\.)(?<=\.)\}?\s+(?=[A-Z\\$])|\n\s*\n"
    r"|\\(?:sub){0,2}section\*?\{[^{}]{0,200}\}|\\caption\{"
)
_TEMPLATE = """\
paper = {paper}
claims = {claims}
{code}
# data = ["data"]
{setup}

# It writes a test of each claim. A fresh turn of it reads that test, and another is the clean room.
{agent}

# [judge]                      # a model that reads the tests in its place
# model = "openai:NAME"

[budget]
time = "8h"
# usd = 20
"""


def start_audit(folder: Path, paper: str, claims: Path | None, code: Path | None) -> list[str]:
    """Returns what the user should know. If the paper cannot be read, nothing is left behind."""
    file = folder / AUDIT_FILE
    if file.exists():
        raise BadInput(f"{file}: exists already; edit it, or name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    code = code or next((folder / name for name in CODE_FOLDERS if (folder / name).is_dir()), None)
    agent = installed_agent()
    needs = code and code / "requirements.txt"
    place = _from(folder, code) if code else "code"
    inside = os.path.basename(place) if place.startswith("..") else place
    setup = f"python3 -m venv .venv && .venv/bin/pip install -r {inside}/requirements.txt"
    text = _TEMPLATE.format(
        paper=_quoted(_from(folder, Path(paper)) if os.path.exists(paper) else paper),
        claims=_quoted(_from(folder, claims) if claims else CLAIMS_FILE),
        code=_line(f"code = {_quoted(place)}", bool(code)),
        setup=_line(f"setup = {_quoted(setup)}", bool(needs and needs.exists())),
        agent=f'[agent]\nagent = "{agent}"' if agent else '# [agent]\n# agent = "claude"',
    )
    file.write_text(text, encoding="utf-8")
    try:
        audit = AuditFolder(folder)
        copy = audit.best_copy
        if claims:
            audit.claims()
    except BaseException:
        file.unlink()
        raise
    notes = (
        [] if agent else ["No agent is installed: name one under [agent], or register the tests yourself."]
    )
    if not claims and not (folder / CLAIMS_FILE).exists():
        drafted = draft_claims(copy)
        heading = "# One claim a line, with the paper's own numbers and the theorem, table or figure that states it."
        (folder / CLAIMS_FILE).write_text(
            "\n".join([heading, *drafted, ""]), encoding="utf-8", errors="replace"
        )
        notes.insert(
            0,
            f"{folder / CLAIMS_FILE} has {count(len(drafted), 'sentence')}, picked by wording alone. "
            "Keep those that matter, make each stand by itself, and add what is missing.",
        )
    return notes


def draft_claims(paper: Paper) -> list[str]:
    """Numbered statements, and sentences that report a result, those with numbers first."""
    statements = [part for kind in ASSERTING for part in paper.of_kind(kind)]
    stated = [f"{_plain(part.text)[:LONGEST_CLAIM].rstrip('. ')} ({part.label})." for part in statements]
    text = _REFERENCE.sub(partial(_named, _labels(paper)), paper.text)
    sentences = dict.fromkeys(map(_plain, _SENTENCE_END.split(text)))
    results = [each for each in sentences if 40 < len(each) < LONGEST_CLAIM and _is_result(each)]
    labels = [part.label for part in paper.parts]
    results.sort(key=lambda sentence: not quantities(sentence, labels))
    stated = stated[: max(MOST_CLAIMS // 2, MOST_CLAIMS - len(results))]
    return [*stated, *results][:MOST_CLAIMS]


def _is_result(sentence: str) -> bool:
    return bool(_RESULT.search(sentence)) and not _GUESS.search(sentence)


def _labels(paper: Paper) -> dict[str, str]:
    """What the paper prints for each LaTeX label. It belongs to the shortest part that holds it."""
    parts = sorted(paper.parts, key=lambda part: -len(part.text))
    return {key: part.label for part in parts for key in re.findall(r"\\label\{([^{}]*)\}", part.text)}


def _named(labels: dict[str, str], reference: re.Match[str]) -> str:
    return labels.get(reference[1], reference[0])


def _plain(text: str) -> str:
    text = _MARKUP.sub(" ", _AUTHORS.sub(r"[\1]", text))
    return re.sub(r" (?=[.,;](?!\d))", "", " ".join(text.split()))


def _from(folder: Path, path: Path) -> str:
    return os.path.relpath(path.absolute(), folder.resolve())


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _line(setting: str, applies: bool) -> str:
    return setting if applies else f"# {setting}"
