"""Who does the work: the table that a task calls [proposer]."""

import shutil
from functools import partial
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from assay import plugins
from assay.config import Seconds, Text
from assay.models.spec import PROVIDERS, ModelSpec, split_model

LOGIN = "login: the agent holds its own login and has network, and its spending is only what it reports"


SELF_SUFFICIENT = ("claude", "codex")  # the agents that need no model named


def installed_agent() -> str | None:
    """For a drafted file."""
    return next(filter(shutil.which, SELF_SUFFICIENT), None)


class AgentSpec(ModelSpec):
    command: Text | None = None
    """Your own program. With `model`, it calls that through Assay."""
    agent: Annotated[Text, AfterValidator(partial(plugins.check_name, "agent"))] | None = None
    """`claude`, `codex`, `gemini`, `opencode`, `pi` or a plug-in."""
    login: bool = False
    """Claude Code or Codex uses its own login in place of a key."""
    timeout: Seconds = 600
    """For one turn. A study's arm has none unless you set it, and is then restarted."""
    gpu: bool = False
    """Whether the agent itself sees the GPUs."""

    @property
    def api(self) -> str:
        """The provider whose API it speaks, where `model` names none."""
        own = plugins.load("agent", self.agent).provider if self.agent else None
        return str(own or split_model(self.model or "")[0] or "openai")

    @property
    def unenforced(self) -> list[str]:
        """What no sandbox can hold this agent to."""
        return [LOGIN] if self.login else []

    @model_validator(mode="after")
    def _one_worker(self) -> Self:
        if self.command and self.agent:
            raise ValueError("`command` and `agent` each name who works; keep one")
        if not (self.command or self.agent or self.model):
            raise ValueError("say who works, with `command`, `agent` or `model`")
        if self.login and not self.agent:
            raise ValueError('`login` needs an `agent`, such as "claude" or "codex"')
        if self.login and self.max_tokens:
            raise ValueError("`max_tokens` cannot be enforced with `login`; remove one")
        if self.login and self.key_env and not self.base_url:
            raise ValueError("with `login`, `key_env` needs the `base_url` that its key is for")
        for key in ("price",) if self.agent else ("price", "base_url", "key_env", "effort", "max_tokens"):
            if getattr(self, key) is not None and not self.model:
                raise ValueError(f"`{key}` needs `model`")
        return self

    @model_validator(mode="after")
    def _known_provider(self) -> Self:
        if self.model is None:
            return self
        provider, name = split_model(self.model)
        if not name or not (provider or (self.agent and plugins.load("agent", self.agent).provider)):
            raise ValueError(
                f"write `model` as PROVIDER:NAME, not {self.model!r}; the providers are "
                f"{', '.join(PROVIDERS)}, and openai with `base_url` reaches any compatible server"
            )
        if self.agent and provider not in (None, self.api):
            raise ValueError(
                f'{self.agent} speaks the API of {self.api}: write `model = "{self.api}:NAME"`, '
                "with `base_url` for another server of that API"
            )
        return self
