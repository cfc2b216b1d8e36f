"""A model as an agent: it is shown the files, and replies with edits."""

import asyncio
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import AgentRunError, ModelHTTPError, UnexpectedModelBehavior
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse
from pydantic_ai.models import Model

from assay.agents.edits import apply, read_source
from assay.agents.reply import BadEdit, parse
from assay.agents.work import Assignment, Work, last_line
from assay.errors import Unavailable
from assay.models.billing.wallet import OverBudget
from assay.models.caching import PromptCache
from assay.models.client import connect
from assay.models.faults import explain
from assay.models.gateway import Gateway
from assay.text.words import fenced

REPLIES = 3  # the first, and its repairs
SILENCES = 3  # refusals and empty replies in a row
SHOWN_CHARS = 1_000_000

INSTRUCTIONS = """\
You change files by replying with edits. You cannot run anything.
Begin with one line that says what you change. Then give each edit like this:

path/of/the/file
<<<<<<< SEARCH
lines copied exactly from the file, enough to occur only once
=======
the lines to put in their place
>>>>>>> REPLACE

To write a whole file instead, put its path on a line and then all of its text in a code fence.
Where a file has EVOLVE-BLOCK-START and EVOLVE-BLOCK-END lines, change only what lies between them."""


class Refusal(Exception):
    """The model declines this prompt, and would after any wait."""


class ModelAgent:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._cache = PromptCache(gateway.endpoint)

    def work(self, assignment: Assignment) -> Work:
        log: list[str] = []
        try:
            work = Work("done", asyncio.run(self._converse(assignment, log)), "")
        except TimeoutError:
            work = Work("timeout", "", "", f"timed out after {assignment.step.seconds:.1f} s")
        except OverBudget as error:
            work = Work("budget", "", "", str(error))
        except Unavailable as error:
            work = Work("unavailable", "", "", str(error), retry_at=error.retry_at)
        except Refusal:
            work = Work("crash", "", "", f"refused the task, {SILENCES} times")
        except BadEdit as error:
            work = Work("crash", "", "", f"gave no edit that applies in {REPLIES} replies: {error}")
        except AgentRunError as error:
            cause = explain(error.body) if isinstance(error, ModelHTTPError) else error
            work = Work("crash", "", "", f"the request failed: {cause}")
        return replace(work, transcript="\n\n".join(log))

    async def _converse(self, assignment: Assignment, log: list[str]) -> str:
        folder = Path(assignment.step.cwd)
        files = f"# Files that you may edit\n\n{_show(folder, assignment)}"
        parts = [
            *filter(None, [assignment.before_files]),
            files,
            *(assignment.after_files or [assignment.brief]),
        ]
        messages: list[ModelMessage] = [self._cache.make_request(INSTRUCTIONS, parts)]
        async with (
            connect(self._gateway, assignment.clock) as model,
            asyncio.timeout(assignment.step.seconds),
        ):
            for _ in range(REPLIES):
                response = await _ask(model, messages)
                messages.append(response)
                log.append(f"## Reply\n\n{response.text}")
                try:
                    if response.finish_reason == "length":
                        raise BadEdit("the reply was cut off at the limit on its length; make a shorter one")
                    reply = parse(_without_notes(response.text or "", assignment), assignment.files)
                    apply(reply.edits, folder, assignment.files, assignment.may_edit)
                    return last_line(reply.summary)
                except BadEdit as error:
                    fault = error
                prompt = f"No file was changed, because {fault}. Send all of your edits again."
                log.append(f"## Assay\n\n{prompt}")
                messages.append(ModelRequest.user_text_prompt(prompt, instructions=INSTRUCTIONS))
        raise fault


async def _ask(model: Model, messages: list[ModelMessage]) -> ModelResponse:
    """A reply that says something. Reasoning that used up the limit on length counts as one."""
    refusals = 0
    for _ in range(SILENCES):
        try:
            response = await model_request(model, messages)
        except UnexpectedModelBehavior as error:
            cause = f"sent a reply that cannot be read ({error.message:.200})"
            continue
        if response.finish_reason == "content_filter":
            refusals += 1
            cause = "refused"
        elif (response.text or "").strip() or response.finish_reason == "length":
            return response
        else:
            cause = "sent an empty reply"
    if refusals == SILENCES:
        raise Refusal
    raise Unavailable(f"the model {cause}, {SILENCES} times")


def _without_notes(reply: str, assignment: Assignment) -> str:
    """Its closing lines that begin `NOTE:` go to the proposer's notes."""
    file = assignment.step.env.get("ASSAY_NOTES")
    lines = reply.rstrip().split("\n")
    closing = list(takewhile(lambda line: line.startswith("NOTE:") or not line.strip(), reversed(lines)))
    if not file or not closing:
        return reply
    known = Path(file).read_text(encoding="utf-8").splitlines()
    notes = [f"- {line.removeprefix('NOTE:').strip()}" for line in reversed(closing) if line.strip()]
    with open(file, "a", encoding="utf-8", errors="replace") as written:
        written.writelines(f"{note}\n" for note in notes if note not in known)
    return "\n".join(lines[: -len(closing)]) + "\n"


def _show(folder: Path, assignment: Assignment) -> str:
    shown = []
    room = SHOWN_CHARS
    for name in assignment.files:
        text = read_source(folder, name)
        if text is None or len(text) > room:
            shown.append(f"{name} is not shown: it is too large, or not a text file.")
            continue
        room -= len(text)
        body = text.removesuffix("\n")
        shown.append(f"{name}\n{fenced(body)}")
    return "\n\n".join(shown)
