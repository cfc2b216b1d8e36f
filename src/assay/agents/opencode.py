"""OpenCode, headless. It speaks the API of whichever provider `model` names."""

from assay.agents.program import (
    ProgramReport,
    Route,
    events,
    keep_conversation,
    locate,
    named_model,
    reading_brief,
    write_settings,
)
from assay.agents.spec import AgentSpec
from assay.models.spec import CHAT, MESSAGES, RESPONSES
from assay.sandbox import Step

_LIBRARIES = {MESSAGES: "@ai-sdk/anthropic", RESPONSES: "@ai-sdk/openai", CHAT: "@ai-sdk/openai-compatible"}
_DISABLED = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "PROJECT_CONFIG", "SHARE")
OUTPUT_TOKENS = 32_000


class OpenCode:
    provider = None

    def __init__(self, spec: AgentSpec) -> None:
        self._path = locate("opencode", "opencode-ai")
        self.model: str | None = named_model(spec)

    def prepare(self, step: Step, route: Route) -> Step:
        # The gateway may hold a call through an outage.
        options = {"baseURL": f"{route.url}/v1", "apiKey": "{env:ASSAY_GATEWAY}", "timeout": False}
        limit = {"context": route.context, "output": min(OUTPUT_TOKENS, route.context // 4)}
        provider = {
            "npm": _LIBRARIES[route.api],
            "options": options,
            "models": {self.model: {"limit": limit}},
        }
        settings = {
            "provider": {"assay": provider},
            "enabled_providers": ["assay"],
            "snapshot": False,
            "formatter": False,
            "lsp": False,
            "permission": {"*": "allow", "webfetch": "deny", "websearch": "deny", "question": "deny"},
        }
        env = {f"OPENCODE_DISABLE_{name}": "1" for name in _DISABLED}
        env["OPENCODE_CONFIG"] = write_settings(step, "opencode.json", settings)
        env["ASSAY_GATEWAY"] = route.token
        # With no title, it would pay a model to make one up.
        argv = [self._path, "run", "--pure", "--format=json", "--title=assay", f"--model=assay/{self.model}"]
        kept = keep_conversation(step, ".local/share/opencode")
        if kept and any(kept.glob("*.db")):
            argv.append("--continue")
        return reading_brief(step, argv, env)

    def report(self, stdout: str) -> ProgramReport:
        report = ProgramReport("")
        for event in events(stdout):
            match event:
                case {"type": "text", "part": {"text": str(text)}}:
                    report = ProgramReport(text)
                case {"type": "error", "error": {"data": {"message": str(error)}} | {"name": str(error)}}:
                    report = ProgramReport("", error)
        return report
