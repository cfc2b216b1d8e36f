"""The keys of imported models: which variable goes to which address, and telling the user so."""

import os
from typing import Any

from assay.integrations.init.evolve.settings import Settings
from assay.loop.task.spec import ProposerSpec
from assay.models.endpoint import BEARER_VARIABLE
from assay.models.keys import may_have_key
from assay.models.spec import PROVIDERS

_PROVIDER_KEYS = {BEARER_VARIABLE, *(provider.key_variable for provider in PROVIDERS.values())}


def carry_key_variable(settings: Settings, table: dict[str, Any], name: str, variable: str | None) -> None:
    """Sets `key_env`. It is for the user alone to send a provider's key elsewhere, so those are left out."""
    if variable not in _PROVIDER_KEYS:
        settings.fill(table, ProposerSpec, "key_env", name, variable)


def key_notes(proposers: list[dict[str, Any]]) -> list[str]:
    notes = []
    for table in proposers:
        url = table.get("base_url")
        if "key_env" in table:
            notes.append(f"The value of {table['key_env']} will be sent to {url or 'OpenAI'} (`key_env`).")
        elif url and not any(may_have_key(url, provider, os.environ) for provider in PROVIDERS):
            notes.append(f"{url} will be sent no key. If it needs one, name its variable in `key_env`.")
    return list(dict.fromkeys(notes))
