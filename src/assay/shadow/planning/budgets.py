"""Budgets that no run could meet. Each floor is the least that could work, so one that passes may be tight."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from assay import plugins
from assay.errors import BadInput
from assay.judges.spec import JudgeSpec
from assay.models import Tokens
from assay.models.endpoint import Endpoint
from assay.models.request import HIDDEN_INPUT, USEFUL_OUTPUT
from assay.models.spec import ModelSpec, split_model
from assay.shadow.planning.spec import Arm, Study
from assay.text.words import count, duration

if TYPE_CHECKING:
    from assay.models.billing.prices import Tariff

STEP_SECONDS = 1  # of an experiment, or of a review by a command
MODEL_SECONDS = 10  # of a review by a model
OWN_CHOICE_USD = 0.01  # for one call, where a coding agent chooses its model
REVIEW = Tokens(input=1000, output=200)  # a page is read, and a paragraph written


def find_shortfalls(study: Study) -> list[str]:
    return [*_time(study), *_gpu_hours(study), *_money(study)]


def _time(study: Study) -> Iterator[str]:
    rules = study.rules
    blind = MODEL_SECONDS if isinstance(study.reviewer, JudgeSpec) else STEP_SECONDS
    reviewing = rules.blind_reviews * blind + rules.external_reviews * STEP_SECONDS
    left = study.budget.time - (rules.exploration or 0)
    if left <= reviewing:
        after = " after `rules.exploration`" if rules.exploration else ""
        reviews = count(rules.blind_reviews + rules.external_reviews, "required review")
        yield f"`budget.time` leaves {duration(left)}{after}, too little for a paper and {reviews}; raise it"


def _gpu_hours(study: Study) -> Iterator[str]:
    budget = study.budget
    if budget.gpu_hours and budget.gpu_hours * 3600 / budget.gpus < STEP_SECONDS:
        yield (
            f"`budget.gpu_hours` would be spent in under {duration(STEP_SECONDS)} by one experiment on "
            f"{count(budget.gpus, 'GPU')}; raise it"
        )


def _money(study: Study) -> Iterator[str]:
    usd = study.budget.usd
    if usd is None:
        return
    reviews = study.rules.blind_reviews
    reviewing = 0.0
    try:
        if isinstance(study.reviewer, JudgeSpec):
            tariff = _tariff(study.reviewer, split_model(study.reviewer.model)[1], "openai")
            reviewing = _reservation(study.reviewer, tariff)
            output = min(REVIEW.output, study.reviewer.max_tokens or REVIEW.output)
            reviewing += max(0, reviews - 1) * tariff.usd(Tokens(REVIEW.input, output))
    except BadInput as error:
        yield f"`reviewer`: {error}"
    if reviewing > usd:
        needed = count(reviews, "required blind review") if reviews else "one blind review"
        yield f"`budget.usd` is ${usd:g}, and it takes at least ${reviewing:.3g} to have {needed}; raise it"
    for name, arm in study.arms.items():
        try:
            call = _one_call(arm)
        except BadInput as error:
            yield f"`arms.{name}`: {error}"
            continue
        if call > usd:
            yield f"`budget.usd` is ${usd:g}, and one call of `arms.{name}` needs at least ${call:.3g}; raise it"


def _one_call(arm: Arm) -> float:
    model = arm.model
    if arm.agent:
        try:
            model = plugins.load("agent", arm.agent)(arm).model
        except BadInput:  # a study may be frozen where its agent is not installed; `run` will say so
            with suppress(BadInput):
                return _reservation(arm, _tariff(arm, split_model(model or "")[1], arm.api))
            model = None
        if model is None:
            return OWN_CHOICE_USD
    if model is None:
        return 0.0
    return _reservation(arm, _tariff(arm, split_model(model)[1], arm.api))


def _tariff(spec: ModelSpec, model: str, api: str) -> "Tariff":
    from assay.models.billing.prices import find_tariff, unpriced  # the price list is slow to load

    provider = split_model(spec.model or "")[0] or api
    url = spec.base_url
    with suppress(BadInput):  # nor need its key be set
        endpoint = Endpoint.of(spec, os.environ, api)
        provider, url = endpoint.provider, endpoint.url
    tariff = find_tariff(model, provider, url, spec.price)
    if tariff is None:
        raise unpriced(model)
    return tariff


def _reservation(spec: ModelSpec, tariff: "Tariff") -> float:
    """The gateway sends no call while less than this is left."""
    return tariff.usd(Tokens(HIDDEN_INPUT, min(USEFUL_OUTPUT, spec.max_tokens or USEFUL_OUTPUT)))
