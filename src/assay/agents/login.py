"""A coding agent on the user's own subscription: no gateway, and only its own word for what it used.

With `login = true`, Claude Code or Codex runs on its own login, and there is no gateway. Assay copies one
file into the try's fresh home: `~/.claude/.credentials.json` (less its logins to MCP servers) or
`~/.codex/auth.json`. `CLAUDE_CONFIG_DIR` and `CODEX_HOME` are honoured, and `CLAUDE_CODE_OAUTH_TOKEN`
replaces the file. With `base_url` and `key_env`, the agent gets that key and not your login.

If the agent renews its login, later tries use the new one, but your own file is never written, so you may
have to log in again.
"""

import json
import os
import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from assay.agents.edits import read_source
from assay.agents.program import AgentWithLogin, Used, briefed
from assay.agents.spec import AgentSpec
from assay.agents.work import Assignment, Work, see_through
from assay.errors import BadInput, Denied, Unavailable
from assay.models import Call, Wallet
from assay.models.billing.prices import Tariff, find_tariff, unpriced
from assay.models.billing.wallet import SpendingLimit
from assay.models.faults import classify
from assay.models.keys import may_have_key, read_named_key
from assay.models.spec import PROVIDERS
from assay.sandbox import Sandbox, Step
from assay.sandbox.files.toolchain import NETWORK_VARIABLES
from assay.secrets import Secrets

_CERTIFICATE_VARIABLES = ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE")
# Claude Code keeps its logins to other services in the same file.
_OTHER_LOGINS = re.compile("mcp|plugin", re.I)


class LoginAgent:
    def __init__(
        self,
        program: AgentWithLogin,
        spec: AgentSpec,
        sandbox: Sandbox,
        wallet: Wallet,
        secrets: Secrets,
        record: Callable[[Call], object],
        workers: int = 1,
    ) -> None:
        self._program = program
        self._spec = spec
        self._sandbox = sandbox
        self._wallet = wallet if isinstance(wallet, SpendingLimit) else SpendingLimit(wallet)
        self._secrets = secrets
        self._record = record
        self._workers = workers
        self._env = _credentials(program, spec)
        self._login: str | None = None
        self._users_login: str | None = None
        for token in self._env.values():
            secrets.add(token)
        if not self._env and not self._follow_user():
            raise BadInput(f"{program.own_login()}: no login there; {program.login_help}")
        model = program.model
        if model is None and not program.prices_its_default:
            model = "default"
        if wallet.limit is not None and model and not self._tariff(model):
            raise unpriced(model)

    def work(self, assignment: Assignment) -> Work:
        with self._wallet.allowance(self._workers):
            return self._work(assignment)

    def _work(self, assignment: Assignment) -> Work:
        left = self._wallet.left
        if left is not None and left < 1e-6:
            return Work("budget", "", "", "nothing of `usd` is left")
        home = Path(assignment.step.env["HOME"])
        name = self._program.login_file
        lent = None if self._env else self._follow_user()
        if lent:
            (home / name).parent.mkdir(mode=0o700, exist_ok=True)
            (home / name).write_text(lent, encoding="utf-8")
        step = briefed(assignment)
        step = replace(step, network=True, local=True, env={**step.env, **_route_out(), **self._env})
        step = _with_certificates(step)
        outcome = see_through(
            self._sandbox.start(self._program.prepare_login(step, left)), assignment.called_off
        )
        # A renewed login voids the one before it, so later tries need it. The user's file is never written.
        if lent and (renewed := self._learn(read_source(home, name))) not in (None, lent):
            self._login = renewed
        report = self._program.report(outcome.stdout)
        for used in report.used:
            self._charge(used, outcome.seconds)
        work = Work.of(outcome, report.said, report.error)
        if report.error == "error_max_budget_usd":
            return replace(work, ended="budget", reason="the agent reached what was left of `usd`")
        lost = min(report.seconds_lost, outcome.seconds)
        assignment.clock.give_back(lost)
        if work.ended == "timeout" and report.fault is None and lost > outcome.seconds / 10:
            return work.interrupted(
                Unavailable(f"{self._spec.agent} ran out of time in retrying its provider")
            )
        if work.ended == "done" or report.fault is None:
            return work
        cause = self._secrets.redact(f"{self._spec.agent} says: {report.fault.message}")
        fix = f"it could not use its login, so {self._program.login_help}"
        if self._spec.key_env:
            fix = f"check the key in {self._spec.key_env}"
        fault = classify(report.fault, cause, fix)
        if isinstance(fault, Denied):
            raise fault
        return work.interrupted(fault) if fault else work

    def _follow_user(self) -> str | None:
        """The newest login: the user's own if that has changed, else the one that an agent renewed."""
        with suppress(OSError, UnicodeError):
            login = self._learn(self._program.own_login().read_text(encoding="utf-8"))
            if login and login != self._users_login:
                self._login = self._users_login = login
        return self._login

    def _learn(self, text: str | None) -> str | None:
        """The part of a login file that the agent needs. Its tokens become secrets."""

        def note(table: dict[str, object]) -> dict[str, object]:
            for key, value in table.items():
                if isinstance(value, str) and key.lower().endswith(("token", "key")):
                    self._secrets.add(value)
            return {key: value for key, value in table.items() if not _OTHER_LOGINS.search(key)}

        with suppress(ValueError, RecursionError):
            login = json.loads(text or "", object_hook=note)
            if isinstance(login, dict) and login:
                return json.dumps(login)
        return None

    def _tariff(self, model: str) -> Tariff | None:
        return find_tariff(model, self._spec.api, price=self._spec.price)

    def _charge(self, used: Used, seconds: float) -> None:
        usd = used.usd
        if (usd is None or self._spec.price) and (tariff := self._tariff(used.model)):
            usd = tariff.usd(used.tokens)
        charge = max(0.0, usd or 0.0)
        self._wallet.charge(charge)
        effort = self._spec.effort
        self._record(
            Call(uuid.uuid4().hex, used.model, effort, "ok", "reported", usd, charge, used.tokens, seconds)
        )
        if usd is None and self._wallet.limit is not None:
            raise unpriced(used.model)


def _credentials(program: AgentWithLogin, spec: AgentSpec) -> dict[str, str]:
    """The variable that stands in for the login file, if any. A login goes only where its provider's key may."""
    provider = spec.api
    if spec.base_url and spec.key_env:
        return {program.key_variable: read_named_key(spec.key_env, spec.base_url, os.environ)}
    if spec.base_url and not may_have_key(spec.base_url, provider, os.environ):
        raise BadInput(
            f"`login` would send your login for {provider} to {spec.base_url}, which only `base_url` names. "
            "Name the variable that holds your key for that server in `key_env`; or, if it is to have "
            f"your login, export its address as {PROVIDERS[provider].url_variable}"
        )
    variable = program.login_variable
    if variable and os.environ.get(variable):
        return {variable: os.environ[variable]}
    return {}


def _route_out() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if NETWORK_VARIABLES.fullmatch(name)}


def _with_certificates(step: Step) -> Step:
    """A company's authority is often kept under the home folder, which a step does not see."""
    for variable in _CERTIFICATE_VARIABLES:
        path = os.path.realpath(os.path.expanduser(step.env.get(variable, "")))
        if os.path.isfile(path):
            step = replace(step.reading(path), env={**step.env, variable: path})
    return step
