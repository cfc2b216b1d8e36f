"""Claude Code, headless."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from assay.agents.program import (
    LONGEST_WAIT_MS,
    ProgramReport,
    Route,
    Used,
    events,
    keep_conversation,
    locate,
    reading_brief,
)
from assay.agents.spec import AgentSpec
from assay.errors import BadInput
from assay.models import Tokens
from assay.models.faults import ProviderError
from assay.models.keys import is_token
from assay.models.spec import split_model
from assay.sandbox import Step

_FAMILIES = ("fable", "opus", "sonnet", "haiku")
_ALIASES = ("default", "best", "opusplan", *_FAMILIES)
_TOOLS = "Bash,Edit,Read,Write"


class Claude:
    provider = "anthropic"
    prices_its_default = True
    login_file = ".claude/.credentials.json"
    login_variable = "CLAUDE_CODE_OAUTH_TOKEN"
    login_help = "run `claude auth login`, or set CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`"

    def __init__(self, spec: AgentSpec) -> None:
        if spec.effort in ("none", "minimal"):
            raise BadInput(f'claude has no `effort` {spec.effort!r}; its lowest is "low"')
        self._path = locate("claude", "@anthropic-ai/claude-code")
        self._spec = spec
        self.key_variable = "ANTHROPIC_AUTH_TOKEN" if is_token(spec.key_env or "") else "ANTHROPIC_API_KEY"
        self._asked = split_model(spec.model)[1] if spec.model else None
        # Only the program knows which model an alias stands for.
        name = (self._asked or "default").removesuffix("[1m]")
        self.model = None if name in _ALIASES else name
        if spec.price and not self.model:
            raise BadInput(f"`price` needs a model's full name, and {name!r} is an alias")

    def own_login(self) -> Path:
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / ".credentials.json"

    def prepare(self, step: Step, route: Route) -> Step:
        # The gateway has already retried what can be, apart from a cut stream.
        env = {
            "ANTHROPIC_BASE_URL": route.url,
            "ANTHROPIC_API_KEY": route.token,
            "CLAUDE_CODE_MAX_RETRIES": "3",
            "API_TIMEOUT_MS": str(LONGEST_WAIT_MS),
            "API_FORCE_IDLE_TIMEOUT": "0",
        }
        return self._step(step, ["--bare"], env | (_priced_aliases() if route.capped else {}))

    def prepare_login(self, step: Step, usd_left: float | None) -> Step:
        limit = [] if usd_left is None else [f"--max-budget-usd={usd_left:.6f}"]
        url = self._spec.base_url
        env = {"ANTHROPIC_BASE_URL": url.removesuffix("/v1")} if url else {}
        return self._step(step, ["--safe-mode", *limit], env)  # --bare reads no login

    def _step(self, step: Step, options: list[str], env: dict[str, str]) -> Step:
        argv = [self._path, "--print", "--output-format=stream-json", "--verbose"]
        kept = keep_conversation(step, ".claude/projects")
        if kept is None:
            argv.append("--no-session-persistence")
        elif any(kept.glob("*/*.jsonl")):
            argv.append("--continue")
        # Root may not skip permissions, so each tool is allowed by name.
        argv += ["--permission-mode=dontAsk", f"--tools={_TOOLS}", f"--allowedTools={_TOOLS}"]
        argv += ["--setting-sources=user", "--strict-mcp-config", *options]
        if self._asked:
            argv.append(f"--model={self._asked}")
        if self._spec.effort:
            argv.append(f"--effort={self._spec.effort}")
        quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
        return reading_brief(step, argv, env | quiet | {"CLAUDE_CODE_TMPDIR": step.env["TMPDIR"]})

    def report(self, stdout: str) -> ProgramReport:
        printed = list(events(stdout))
        delays = (event.get("retry_delay_ms") for event in printed if event.get("subtype") == "api_retry")
        lost = sum(delay for delay in delays if isinstance(delay, int | float)) / 1000
        return replace(self._read_result(printed), seconds_lost=lost)

    def _read_result(self, printed: list[dict[str, Any]]) -> ProgramReport:
        results = [event for event in printed if event.get("type") == "result"]
        if not results:
            return ProgramReport("", fault=_pending_fault(printed))
        result = results[-1]
        used = [_used(model, usage) for model, usage in result.get("modelUsage", {}).items()]
        text = str(result.get("result") or "")
        if not result.get("is_error"):
            return ProgramReport(text, "", used)
        if not text:  # it stopped for a reason of its own
            return ProgramReport("", str(result.get("subtype")), used, _pending_fault(printed[:-1]))
        pending = _pending_fault(printed) or ProviderError("")
        fault = ProviderError.read(text, result.get("api_error_status"), pending.retry_at)
        return ProgramReport("", text, used, replace(fault, codes=(*fault.codes, *pending.codes)))


def _pending_fault(printed: list[dict[str, Any]]) -> ProviderError | None:
    """What the provider has done wrong since the model last spoke."""
    fault = None
    reset: float | None = None
    for event in printed:
        match event:
            case {"rate_limit_info": {"overageStatus": "allowed" | "allowed_warning"}}:
                pass  # extra usage is paid for, so it goes on
            case {
                "type": "rate_limit_event",
                "rate_limit_info": {"status": "rejected", "resetsAt": int(moment)},
            }:
                fault = ProviderError.read("the subscription's limit is reached", 429, moment)
                reset = fault.retry_at
            case {"type": "system", "subtype": "api_retry", "error": str(code)}:
                fault = ProviderError(f"API Error: {code}", event.get("error_status"), (code,), reset)
            case {"type": "assistant", "error": str(code)}:
                fault = ProviderError(f"API Error: {code}", None, (code,), reset)
            case {"type": "assistant"}:
                fault = None
                reset = None
    if fault and reset:
        return replace(fault, codes=("usage_limit_reached",))
    return fault


def _priced_aliases() -> dict[str, str]:
    """Claude Code often learns of a new model before the price list does."""
    from assay.models.billing.prices import newest_listed

    models = {family.upper(): newest_listed(f"claude-{family}", "anthropic") for family in _FAMILIES}
    return {f"ANTHROPIC_DEFAULT_{family}_MODEL": model for family, model in models.items() if model}


def _used(model: str, usage: dict[str, Any]) -> Used:
    read = usage["cacheReadInputTokens"]
    written = usage["cacheCreationInputTokens"]
    tokens = Tokens(usage["inputTokens"] + read + written, usage["outputTokens"], read, written)
    # It makes up a price for a model that it does not know.
    return Used(model, tokens, None if usage.get("costBasis") == "unknown" else usage["costUSD"])
