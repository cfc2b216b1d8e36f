"""Asking a model from the coordinator: pydantic-ai, through the gateway."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx2
from pydantic_ai.exceptions import AgentRunError
from pydantic_ai.models import Model

from assay.core.clock import WorkClock
from assay.errors import Unavailable
from assay.models.gateway import Gateway
from assay.models.spec import RESPONSES


@asynccontextmanager
async def connect(gateway: Gateway, clock: WorkClock | None = None) -> AsyncIterator[Model]:
    """A pydantic-ai model, for text or structured output. Any number may be open, in any thread.

    Where the gateway turned a call away, its error (such as OverBudget) leaves the block.
    So does Unavailable, in place of a timeout that the provider's failures caused.
    """
    with gateway.admit(whole_replies=True, clock=clock) as access:
        # The gateway retries and limits silence, so the client does neither.
        async with httpx2.AsyncClient(trust_env=False, timeout=None) as http:
            began = time.monotonic()
            try:
                yield _model(gateway, access.token, http)
            except AgentRunError:
                if access.halt:
                    raise access.halt from None
                raise
            except TimeoutError:
                cause = access.excuse(time.monotonic() - began)
                if cause:
                    raise Unavailable(cause) from None
                raise


def _model(gateway: Gateway, token: str, http: httpx2.AsyncClient) -> Model:
    """Each provider's library takes a second to import, so only the one in use is."""
    endpoint = gateway.endpoint
    assert endpoint.model, "only an agent's own program can choose a model"
    if endpoint.provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AsyncAnthropic(base_url=gateway.url, api_key=token, http_client=http, max_retries=0)
        return AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=anthropic))

    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    openai = AsyncOpenAI(base_url=f"{gateway.url}/v1", api_key=token, http_client=http, max_retries=0)
    kind = OpenAIResponsesModel if endpoint.api == RESPONSES else OpenAIChatModel
    return kind(endpoint.model, provider=OpenAIProvider(openai_client=openai))
