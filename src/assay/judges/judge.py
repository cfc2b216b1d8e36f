"""One model as a judge. Each question is a fresh conversation, so it knows nothing of any other."""

import asyncio
import secrets
import time

from pydantic import ValidationError
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import AgentRunError, ModelHTTPError, UnexpectedModelBehavior
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

from assay.core.outages import Outages
from assay.errors import AssayError, Unavailable
from assay.judges.context import ASSUMED, Context
from assay.judges.question import A, Exhibits, Question, Reply, present
from assay.judges.spec import JudgeSpec
from assay.models.billing.prices import LARGEST_WINDOW, find_tariff
from assay.models.caching import PromptCache
from assay.models.client import connect
from assay.models.faults import explain
from assay.models.gateway import Gateway
from assay.text.words import duration, one_line

ATTEMPTS = 3


class Judge:
    def __init__(self, spec: JudgeSpec, gateway: Gateway, outages: Outages | None = None) -> None:
        self._outages = outages
        self.spec = spec
        self._gateway = gateway
        endpoint = gateway.endpoint
        listed = find_tariff(endpoint.model or "", endpoint.provider, endpoint.url)
        hosted = endpoint.official or listed is not None
        window = listed.window if listed else LARGEST_WINDOW if hosted else ASSUMED
        self._context = Context(spec.called, spec.context or window, not (spec.context or hosted))
        self.at_once = 8 if hosted else 2  # a small server queues, and the wait counts as time
        self._cache = PromptCache(endpoint)
        self._mark = secrets.token_hex(4)  # kept between questions, so that a provider can cache evidence

    def check(self, question: Question[A], exhibits: Exhibits) -> None:
        """Raises TooLong, at no cost, for what plainly does not fit."""
        instructions, parts = self._prompt(question, exhibits)
        self._context.check_prompt("\n".join([instructions, *parts]))

    async def ask(self, question: Question[A], exhibits: Exhibits, seconds: float) -> Reply[A]:
        """After an outage the question is put afresh, with all of its time."""
        while True:
            reply = await self._ask_once(question, exhibits, seconds)
            if self._outages is None:
                return reply
            if not isinstance(reply.halt, Unavailable):
                self._outages.clear()
                return reply
            try:
                until = self._outages.postpone(str(reply.halt), reply.halt.retry_at)
            except Unavailable as error:
                return Reply(failure=str(error), halt=error)
            await asyncio.sleep(until - time.time())

    async def _ask_once(self, question: Question[A], exhibits: Exhibits, seconds: float) -> Reply[A]:
        try:
            self.check(question, exhibits)
            try:
                async with connect(self._gateway) as model, asyncio.timeout(seconds):
                    return await self._insist(model, question, exhibits)
            except ModelHTTPError as error:
                cause = explain(error.body)
                self._context.check_refusal(error.status_code, cause)
                return Reply(failure=f"the request was refused: {cause}")
        except TimeoutError:
            return Reply(failure=f"no answer in {duration(seconds)}")
        except AgentRunError as error:
            return Reply(failure=f"the request failed: {one_line(error.message, 200)}")
        except AssayError as error:
            return Reply(failure=str(error), halt=error)

    async def _insist(self, model: Model, question: Question[A], exhibits: Exhibits) -> Reply[A]:
        instructions, parts = self._prompt(question, exhibits)
        request = self._cache.make_request(instructions, parts)
        prompt = "\n".join([instructions, *parts])
        for _ in range(ATTEMPTS):
            try:
                response = await model_request(
                    model, [request], model_request_parameters=_held_to(question, model)
                )
            except UnexpectedModelBehavior:
                fault = "the reply could not be read"
                continue
            usage = response.usage
            self._context.check_usage(prompt, usage.input_tokens, usage.output_tokens)
            try:
                return Reply(question.read(response.text or ""))
            except ValidationError as error:
                fault = _fault(response, error)
        return Reply(failure=f"{fault}, at the last of {ATTEMPTS} attempts")

    def _prompt(self, question: Question[A], exhibits: Exhibits) -> tuple[str, list[str]]:
        # A judge may let the mark slip in an answer that the writer then reads.
        while any(self._mark in text.lower() for _, text in exhibits):
            self._mark = secrets.token_hex(4)
        mark = self._mark
        return question.frame(mark), [present([exhibit], mark) for exhibit in exhibits]


def _held_to(question: Question[A], model: Model) -> ModelRequestParameters:
    """Where the model's API can enforce the schema, it does."""
    if not model.profile.get("supports_json_schema_output"):
        return ModelRequestParameters()
    shape = OutputObjectDefinition(question.schema, question.answer.__name__, strict=True)
    return ModelRequestParameters(output_mode="native", output_object=shape)


def _fault(response: ModelResponse, error: ValidationError) -> str:
    if response.finish_reason == "length":
        return "the reply was cut off at the limit on its length"
    if response.finish_reason == "content_filter":
        return "the judge refused"
    first = error.errors()[0]
    if not first["loc"]:
        return "the reply was not a JSON object"
    return one_line(f"`{'.'.join(map(str, first['loc']))}` in the reply: {first['msg']}", 200)
