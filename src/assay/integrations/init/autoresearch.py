"""karpathy/autoresearch and its forks. A fork may measure anything, so all is read from its program.md."""

import re
from pathlib import Path

from assay.agents.edits import read_source
from assay.integrations.init.draft import TaskDraft, settle
from assay.integrations.init.instructions import (
    AIM,
    DRIVES_ITSELF,
    FILLER,
    NAME,
    Instructed,
    Instruction,
    find_directions,
    find_lone_directions,
    read_sections,
    read_statements,
)
from assay.integrations.init.scope import Scope

PROGRAM = "program.md"
ORIGINAL_METRIC = "val_bpb"
START_UP_SECONDS = 120  # for imports, compiling and the final evaluation, beyond the training time
OF_A_LOOP = re.compile(
    r"(?i)auto-?research|results\.tsv|run\.log|loop forever|(low|high)er is better|\bkeeps? or discard"
)
GOAL = re.compile(r"(?i)\b(goal|objective|aim|primary|optimi[sz]ation target)\b")
COMMAND = re.compile(
    r"(?:\w+=\S+ )*(?:uv run(?: python3?)?|[\w./]*python[\d.]*|bash|sh|torchrun|node)(?: -\S+)* "
    r"(?P<script>[\w./-]+\.(?:py|sh|m?js))(?:(?! +\d?[>|#&]|, ).)*"
)
PLACEHOLDER = re.compile(r"<[^<>]+>|\.\.\.")


def draft_autoresearch(folder: Path) -> TaskDraft | None:
    if not (folder / PROGRAM).is_file():
        return None
    is_original = (folder / "train.py").is_file() and (folder / "prepare.py").is_file()
    if not is_original and not OF_A_LOOP.search(read_source(folder, PROGRAM) or ""):
        return None
    statements = read_statements(folder, PROGRAM)
    sources = {path.name: read_source(folder, path.name) or "" for path in sorted(folder.glob("*.py"))}
    draft = TaskDraft("autoresearch", ignore=[PROGRAM, "results.tsv", "run.log"])
    draft.ignore += [name for name in ("CLAUDE.md", "AGENTS.md") if (folder / name).exists()]
    script = _fill_command(draft, folder, statements)
    if script:
        sources[script] = read_source(folder, script) or ""

    settle(draft, "metric", _find_metrics(folder, statements, "\n".join(sources.values())))
    directions = []
    if draft.metric:
        directions = find_directions(statements, draft.metric) + find_lone_directions(statements)
    if draft.metric == ORIGINAL_METRIC and not directions:
        directions = [Instructed("min", "autoresearch, which lowers it")]
    settle(draft, "direction", directions)
    draft.goal = _goal(folder, statements, draft.metric) or draft.goal

    scope = Scope(folder, statements)
    if not scope.allowed and is_original:
        scope.allowed.append("train.py")
    scope.fill(draft, f"{draft.command} {sources.get(script, '') if script not in scope.allowed else ''}")
    _fill_setup(draft, folder, sources.get("prepare.py", ""))
    _fill_time(draft, sources.get("prepare.py", "") + "\n" + sources.get("train.py", ""))
    draft.network = "get_kernel(" in sources.get("train.py", "")  # it downloads a kernel when it is imported
    return draft


def _fill_command(draft: TaskDraft, folder: Path, statements: list[Instruction]) -> str:
    """The experiment is the command whose output goes to a log. Returns its script."""
    shown: dict[str, str] = {}  # commands, and their scripts
    logged: dict[str, str] = {}
    for statement in statements:
        pieces = [statement.words] if statement.is_code else statement.text.split("`")[1::2]
        for piece in pieces:
            match = COMMAND.search(piece)
            if match and (folder / match["script"]).is_file():
                shown[match[0].strip()] = match["script"]
                if re.match(r" +(2>&1 +)?(>|\| *tee )", piece[match.end() :]):
                    logged[match[0].strip()] = match["script"]
    command = "uv run train.py"
    script = "train.py"
    if logged:
        script = next(iter(logged.values()))
        forms = [form for form, its_script in (logged | shown).items() if its_script == script]
        command = min(forms, key=lambda form: bool(PLACEHOLDER.search(form)))
    elif not (folder / script).is_file():
        command = script = ""
    else:
        command = next((form for form in shown if form.endswith(" train.py")), command)
    is_shown = command in shown
    if not (folder / "pyproject.toml").exists():
        command = re.sub(r"uv run( python3?)?", "python", command)
    if not (folder / ".venv").exists():
        command = re.sub(
            r"\S*\.venv/bin/", "uv run " if (folder / "pyproject.toml").exists() else "", command
        )
    draft.command = command

    rivals = logged or {
        form: its_script for form, its_script in shown.items() if script not in shown.values()
    }
    others = ", ".join(f"`{form}`" for form, its_script in list(rivals.items())[:5] if its_script != script)
    if others or not is_shown:
        also = f" It shows {others}." if others else ""
        verb = "Check" if command else "Fill in"
        draft.notes.append(f"{verb} `command`: {PROGRAM} does not name one command as the experiment.{also}")
    if PLACEHOLDER.search(command):
        draft.notes.append(f"Fill in the blank in `command`, which is as {PROGRAM} has it.")
    return script


def _find_metrics(folder: Path, statements: list[Instruction], code: str) -> list[Instructed]:
    """What the goal names, or else what is read from the log, or else the one score in the table of results.

    A name that the code does not print is left from the project that this one was forked from, or is mere prose.
    """

    def is_printed(name: str) -> bool:
        return bool(re.search(rf"""["'](\\n|\W)*{re.escape(name)}\s*[:="']""", code))

    aimed: list[Instructed] = []
    grepped: list[Instructed] = []
    all_grepped: set[str] = set()
    tabled: list[Instructed] = []
    for statement in statements:
        words = statement.words
        aim = re.search(rf"(?i)\b(?:{AIM}) {FILLER}({NAME})", words)
        if aim and GOAL.search(f"{statement.heading} {words}") and is_printed(aim[1]):
            aimed.append(Instructed(aim[1], statement.place))
        grep = re.search(r"""grep (?:-\w+ )*["']\^(.*?)["']""", words)
        names = re.findall(NAME, grep[1]) if grep else []
        all_grepped.update(names)
        grepped += [Instructed(name, statement.place) for name in names[:1]]
        tabled += _only_score(words, statement.place)
    tabled += _only_score((read_source(folder, "results.tsv") or "").partition("\n")[0], "results.tsv")
    if aimed and (not grepped or aimed[0].value in all_grepped):
        return aimed[:1]
    found = aimed[:1] + grepped or tabled
    if not found and not any(GOAL.search(f"{each.heading} {each.words}") for each in statements):
        found = [
            Instructed(ORIGINAL_METRIC, f"autoresearch, since the code prints it and {PROGRAM} sets no goal")
        ]
    return found if all(is_printed(name) for name, _ in found) else []


def _only_score(header: str, place: str) -> list[Instructed]:
    match = re.match(rf"\W?commit\s+({NAME})\s+(?:memory_gb\s+)?status\b", header)
    return [Instructed(match[1], place)] if match else []


def _goal(folder: Path, statements: list[Instruction], metric: str) -> str:
    section = read_sections(folder, PROGRAM, "goal|objective")
    if section or not metric:
        return section
    for statement in statements:
        if GOAL.search(statement.words) and metric in statement.words and not statement.is_code:
            sentences = re.split(r"(?<=[.!]) ", statement.text)
            return " ".join(sentence for sentence in sentences if not DRIVES_ITSELF.search(sentence))
    return f"Improve {metric}."


def _fill_setup(draft: TaskDraft, folder: Path, prepare: str) -> None:
    uses_uv = "uv run" in draft.command
    steps = []
    if uses_uv and not (folder / ".venv").exists():
        steps.append("uv sync")
    cache = re.search(r"\.cache\W+(autoresearch[\w-]*)", prepare)
    if cache and (Path.home() / ".cache" / cache[1]).exists():
        draft.read = [f"~/.cache/{cache[1]}"]
    elif cache:
        steps.append("uv run prepare.py" if uses_uv else "python prepare.py")
    draft.setup = " && ".join(steps)


def _fill_time(draft: TaskDraft, code: str) -> None:
    budget = re.search(
        r"(?m)^TIME_BUDGET\w*(?:: *\w+)? *= *(\d{1,9})(?:\.\d*)?(?: *\* *(\d{1,4}))? *(?:#|$)", code
    )
    if not budget:
        draft.notes.append(f"No TIME_BUDGET was found, so a run may take up to `timeout`, {draft.timeout}.")
        return
    seconds = int(budget[1]) * int(budget[2] or 1)
    draft.timeout = f"{2 * seconds + START_UP_SECONDS}s"
    draft.guards = [f"assay.seconds <= {seconds + START_UP_SECONDS}"]
