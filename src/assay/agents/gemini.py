"""Gemini CLI, headless."""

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
from assay.errors import BadInput
from assay.sandbox import Step

_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "tools": {"exclude": ["google_web_search", "web_fetch"]},
}


class Gemini:
    provider = "google"

    def __init__(self, spec: AgentSpec) -> None:
        if spec.effort in ("none", "xhigh", "max"):
            raise BadInput(f'gemini has no `effort` {spec.effort!r}; it goes from "minimal" to "high"')
        self._path = locate("gemini", "@google/gemini-cli")
        self.model: str | None = named_model(spec)

    def prepare(self, step: Step, route: Route) -> Step:
        write_settings(step, ".gemini/settings.json", _SETTINGS)
        argv = [
            self._path,
            "--prompt=",
            "--output-format=stream-json",
            "--approval-mode=yolo",
            "--skip-trust",
        ]
        argv.append(f"--model={self.model}")
        # Its own tools open nothing outside its folder unless they are told.
        notes = step.env.get("ASSAY_NOTES", "").rpartition("/")[0]
        argv += [f"--include-directories={path}" for path in (step.env.get("ASSAY_HISTORY"), notes) if path]
        kept = keep_conversation(step, ".gemini/tmp")
        if kept and any(kept.glob("*/chats/*")):
            argv.append("--resume=latest")
        env = {
            "GOOGLE_GEMINI_BASE_URL": route.url,
            "GEMINI_API_KEY": route.token,
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        return reading_brief(step, argv, env)

    def report(self, stdout: str) -> ProgramReport:
        said = ""
        error = ""
        for event in events(stdout):
            match event:
                case {"type": "message", "role": "assistant", "content": str(text)}:
                    said += text
                case {"type": "tool_use"}:
                    said = ""
                case {"type": "result", "error": {"message": str(message)}}:
                    error = message
        return ProgramReport(said, error)
