"""Codex, headless."""

import json
import os
from pathlib import Path

from assay.agents.program import ProgramReport, Route, Used, events, keep_conversation, locate, reading_brief
from assay.agents.spec import AgentSpec
from assay.models import Tokens
from assay.models.faults import ProviderError
from assay.models.spec import split_model
from assay.sandbox import Step

_TOKEN_KINDS = ("input", "output", "cached_input", "cache_write_input")
_QUIET: dict[str, object] = {
    "check_for_update_on_startup": False,
    "web_search": "disabled",
    "analytics.enabled": False,
    "features.plugins": False,
    "features.apps": False,
    "features.image_generation": False,
    "features.unbounded_connection_retries": False,
}


class Codex:
    provider = "openai"
    prices_its_default = False  # it does not even name that model
    login_file = ".codex/auth.json"
    login_variable = ""
    login_help = 'run `codex login`, with `cli_auth_credentials_store = "file"` in its config.toml'
    key_variable = "OPENAI_API_KEY"

    def __init__(self, spec: AgentSpec) -> None:
        self._path = locate("codex", "@openai/codex")
        self._spec = spec
        self.model = split_model(spec.model)[1] if spec.model else None

    def own_login(self) -> Path:
        return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "auth.json"

    def prepare(self, step: Step, route: Route) -> Step:
        # The gateway has already retried what can be, apart from a cut stream.
        provider = _provider(f"{route.url}/v1", env_key="OPENAI_API_KEY", request_max_retries=0)
        return self._step(step, provider, {"OPENAI_API_KEY": route.token})

    def prepare_login(self, step: Step, usd_left: float | None) -> Step:
        url = self._spec.base_url
        if not url:
            return self._step(step, {}, {})
        if self._spec.key_env:
            return self._step(step, _provider(url, env_key=self.key_variable), {})
        return self._step(step, _provider(url, requires_openai_auth=True), {})

    def _step(self, step: Step, settings: dict[str, object], env: dict[str, str]) -> Step:
        settings = _QUIET | settings | {"model": self.model, "model_reasoning_effort": self._spec.effort}
        config = Path(step.env["HOME"], ".codex", "config.toml")
        config.parent.mkdir(exist_ok=True)
        # These values read the same in TOML as in JSON.
        lines = (f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in settings.items() if v is not None)
        config.write_text("".join(lines), encoding="utf-8")
        # Its own sandbox cannot start inside Assay's, and its commands would then fail in silence.
        argv = [
            self._path,
            "exec",
            "--json",
            "--skip-git-repo-check",
            "--dangerously-bypass-approvals-and-sandbox",
        ]
        kept = keep_conversation(step, ".codex/sessions")
        if kept is None:
            argv.append("--ephemeral")
        elif any(kept.glob("*/*/*/*.jsonl")):
            argv += ["resume", "--last"]
        return reading_brief(step, [*argv, "-"], env)

    def report(self, stdout: str) -> ProgramReport:
        said = ""
        error = ""
        used = []
        fault = None
        for event in events(stdout):
            match event:
                case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                    said = text
                    fault = None
                case {"type": "item.started"}:
                    fault = None
                case {"type": "error", "message": str(message)}:  # it may yet recover
                    fault = ProviderError.read(message)
                case {"type": "turn.failed", "error": {"message": str(message)}}:
                    error = message
                    fault = ProviderError.read(message)
                case {"type": "turn.completed", "usage": dict(usage)}:
                    tokens = Tokens(*(usage.get(f"{kind}_tokens", 0) for kind in _TOKEN_KINDS))
                    used.append(Used(self.model or "default", tokens))
        return ProgramReport(said, error, used, fault)


def _provider(url: str, **settings: object) -> dict[str, object]:
    settings |= {"name": "assay", "base_url": url, "wire_api": "responses", "stream_max_retries": 2}
    return {"model_provider": "assay", **{f"model_providers.assay.{k}": v for k, v in settings.items()}}
