"""A program in the sandbox that calls a model through the gateway."""

import json
import os
import shlex
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from assay.agents.command import with_command
from assay.agents.spec import AgentSpec
from assay.agents.work import Assignment, Work
from assay.config import json_object
from assay.errors import BadInput, Unavailable
from assay.models import OverBudget, Tokens
from assay.models.faults import ProviderError
from assay.models.spec import CHAT, split_model
from assay.sandbox import Outcome, Sandbox, Step

if TYPE_CHECKING:
    from assay.models.access_token import AccessToken
    from assay.models.gateway import Gateway

GRACE_SECONDS = 5  # for a program to end by itself once the gateway serves it no more
CONVERSATION = "ASSAY_CONVERSATION"
LONGEST_WAIT_MS = 2**31 - 1  # the gateway may hold a call through an outage
FOREVER = 10 * 365 * 86400


class Route(NamedTuple):
    url: str  # the gateway's, without /v1
    token: str
    capped: bool  # if so, only a model with a price is served
    api: str = CHAT  # the one that suits the server best, for a program that speaks several
    context: int = 128_000  # tokens


class Used(NamedTuple):
    model: str
    tokens: Tokens
    usd: float | None = None


@dataclass(frozen=True)
class ProgramReport:
    """What a program says of its own run."""

    said: str
    error: str = ""
    used: Sequence[Used] = ()
    fault: ProviderError | None = None  # the error, where it came from the provider
    seconds_lost: float = 0.0  # in waiting between its own retries


class Program(Protocol):
    def prepare(self, step: Step, route: Route) -> Step:
        """The step with the program's command line, and with what points it at the gateway."""

    def report(self, stdout: str) -> ProgramReport:
        """What it printed, read."""


class CodingAgent(Program, Protocol):
    """A program that a task names as its `agent`. Its entry point is a class that is made from an `AgentSpec`."""

    provider: str | None  # whose API it speaks. None: any provider's, as `Route.api` says
    model: str | None  # None: the program chooses


@runtime_checkable
class AgentWithLogin(CodingAgent, Protocol):
    """One that can also work on the user's subscription."""

    prices_its_default: bool  # whether it reports the cost of a model that it chose itself
    login_file: str  # under a fresh home
    login_variable: str  # one that can stand in for the file, or ""
    login_help: str
    key_variable: str  # in which it takes the key of `key_env`, in place of its login

    def own_login(self) -> Path: ...

    def prepare_login(self, step: Step, usd_left: float | None) -> Step: ...


class GatewayAgent:
    def __init__(self, program: Program, sandbox: Sandbox, gateway: "Gateway") -> None:
        self._program = program
        self._sandbox = sandbox
        self._gateway = gateway

    def work(self, assignment: Assignment) -> Work:
        with self._gateway.admit(outages=assignment.outages, clock=assignment.clock) as access:
            route = Route(
                self._gateway.url,
                access.token,
                self._gateway.capped,
                self._gateway.endpoint.api,
                self._gateway.context,
            )
            step = self._program.prepare(replace(briefed(assignment), door=self._gateway.door), route)
            began = time.time()
            outcome, excuse = self._run(step, assignment, access)
        report = self._program.report(outcome.stdout)
        work = Work.of(outcome, report.said, report.error)
        match access.halt:
            case OverBudget():
                return replace(work, ended="budget", reason=str(access.halt))
            case Unavailable():
                return work.interrupted(access.halt)
            case None:
                if excuse and not (work.ended == "done" and _has_edited(assignment, began)):
                    return work.interrupted(Unavailable(excuse))
                return work
        raise access.halt

    def _run(self, step: Step, assignment: Assignment, access: "AccessToken") -> tuple[Outcome, str]:
        """Also returns how the provider is to blame, should the program have failed."""
        outages = assignment.outages
        clock = assignment.clock
        deadline = clock.seconds + step.seconds
        running = self._sandbox.start(replace(step, seconds=FOREVER) if outages else step)
        while not (access.halt or running.ended(within=0.1) or assignment.called_off()):
            if outages and clock.seconds > deadline:
                return replace(running.stop(), ended="timeout", seconds=step.seconds), access.trouble
            if outages and access.last_failure and outages.seconds_left() <= 0:
                return running.stop(), access.last_failure
        outcome = running.stop(GRACE_SECONDS if access.halt else 0)
        if outcome.ended == "timeout":
            return outcome, access.excuse(outcome.seconds)
        return outcome, access.trouble


@dataclass(frozen=True)
class ShellLine:
    """The user's own command, which finds the gateway in the variables that model libraries read."""

    command: str
    model: str

    def prepare(self, step: Step, route: Route) -> Step:
        env = gateway_variables(route.url, route.token, self.model)
        return with_env(with_command(step, self.command), env)

    def report(self, stdout: str) -> ProgramReport:
        return ProgramReport(stdout)


def gateway_variables(url: str, token: str, model: str) -> dict[str, str]:
    """What points a model library at the gateway. `with_env` adds them to a step."""
    return {
        "ASSAY_MODEL": model,
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_BASE": url,
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_BASE": f"{url}/v1",
        "ANTHROPIC_API_KEY": token,
        "OPENAI_API_KEY": token,
    }


def _has_edited(assignment: Assignment, since: float) -> bool:
    root = assignment.step.cwd
    for folder, _, names in os.walk(root):
        for name in names:
            path = os.path.join(folder, name)
            with suppress(OSError):
                if os.lstat(path).st_mtime > since and assignment.may_edit(os.path.relpath(path, root)):
                    return True
    return False


def locate(name: str, package: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise BadInput(f"there is no `{name}` on PATH; install it with `npm install -g {package}`")
    return str(Path(path).parent.resolve() / name)  # a sandbox shows no link that leads to the folder


def named_model(spec: AgentSpec) -> str:
    """For a program that must be told its model. The name is without the provider."""
    if not spec.model:
        example = "gemini-NAME" if spec.api == "google" else "PROVIDER:NAME"
        raise BadInput(f'{spec.agent} needs a model; add `model = "{example}"`')
    return split_model(spec.model)[1].removeprefix("google:")


def with_env(step: Step, env: dict[str, str]) -> Step:
    """A proxy that the step was given must not come between it and the gateway."""
    direct = ",".join(filter(None, ("127.0.0.1", step.env.get("NO_PROXY") or step.env.get("no_proxy"))))
    return replace(step, env={**step.env, "NO_PROXY": direct, "no_proxy": direct, **env})


def keep_conversation(step: Step, place: str) -> Path | None:
    """Has this place under the program's home lead to the folder of a long conversation, if there is one."""
    if CONVERSATION not in step.env:
        return None
    link = Path(step.env["HOME"], place)
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(step.env[CONVERSATION])
    return Path(step.env[CONVERSATION])


def write_settings(step: Step, place: str, settings: object) -> str:
    """As JSON, under the step's fresh home."""
    file = Path(step.env["HOME"], place)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(settings), encoding="utf-8")
    return str(file)


def briefed(assignment: Assignment) -> Step:
    return replace(assignment.step, env={**assignment.step.env, "ASSAY_CLOSING": assignment.closing})


def reading_brief(step: Step, argv: Sequence[str], env: dict[str, str], unless: str = "") -> Step:
    """The brief comes on standard input, where neither its size nor its words can do harm.

    Lines of its output that match `unless` are dropped, and so is its exit status.
    """
    feed = '{ cat "$ASSAY_BRIEF"; printf "\\n\\n%s\\n" "$ASSAY_CLOSING"; }'
    sieve = f" | sed {shlex.quote(f'/{unless}/d')}" if unless else ""
    return with_env(with_command(step, f"{feed} | {shlex.join(argv)}{sieve}"), env)


def events(stdout: str) -> Iterator[dict[str, Any]]:
    for line in stdout.split("\n"):
        if line.startswith("{") and (event := json_object(line)):
            yield event
