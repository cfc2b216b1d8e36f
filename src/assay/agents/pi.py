"""pi, headless. It speaks the API of whichever provider `model` names."""

from assay.agents.program import (
    LONGEST_WAIT_MS,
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

_APIS = {MESSAGES: "anthropic-messages", RESPONSES: "openai-responses", CHAT: "openai-completions"}


class Pi:
    provider = None

    def __init__(self, spec: AgentSpec) -> None:
        self._path = locate("pi", "@mariozechner/pi-coding-agent")
        self._effort = spec.effort
        self.model: str | None = named_model(spec)

    def prepare(self, step: Step, route: Route) -> Step:
        url = route.url if route.api == MESSAGES else f"{route.url}/v1"
        models = [{"id": self.model, "reasoning": bool(self._effort), "contextWindow": route.context}]
        provider = {"baseUrl": url, "api": _APIS[route.api], "apiKey": "ASSAY_GATEWAY", "models": models}
        write_settings(step, ".pi/agent/models.json", {"providers": {"assay": provider}})
        # The gateway has already retried what can be, apart from a cut stream.
        retry = {
            "maxRetries": 2,
            "baseDelayMs": 500,
            "provider": {"maxRetries": 0, "timeoutMs": LONGEST_WAIT_MS},
        }
        write_settings(step, ".pi/agent/settings.json", {"retry": retry})
        argv = [self._path, "--print", "--mode", "json", "--offline", "--no-extensions"]
        argv += ["--provider", "assay", "--model", str(self.model)]
        if self._effort:
            argv += ["--thinking", {"none": "off", "max": "xhigh"}.get(self._effort, self._effort)]
        kept = keep_conversation(step, ".pi/agent/sessions")
        if kept is None:
            argv.append("--no-session")
        elif any(kept.glob("*/*.jsonl")):
            argv.append("--continue")
        # It prints the whole message again for each piece of it that arrives.
        return reading_brief(step, argv, {"ASSAY_GATEWAY": route.token}, unless='^{"type":"message_update"')

    def report(self, stdout: str) -> ProgramReport:
        report = ProgramReport("", "it gave no reply")
        for event in events(stdout):
            match event:
                case {"type": "message_end", "message": {"role": "assistant", "errorMessage": str(error)}}:
                    report = ProgramReport("", error)
                case {"type": "message_end", "message": {"role": "assistant", "content": list(parts)}}:
                    report = ProgramReport(
                        "".join(part["text"] for part in parts if part.get("type") == "text")
                    )
        return report
