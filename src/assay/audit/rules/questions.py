"""What every reader of a registration is asked, be it a model, an agent or a person. A yes is a fault."""

from collections.abc import Mapping
from typing import NamedTuple

from assay.audit.registration import Registration


class Questions(NamedTuple):
    purpose: str
    asked: Mapping[str, str]
    must_show: Mapping[str, str]  # a model's no to these counts only with the lines that bear it out


EXPERIMENT = Questions(
    "An experiment was registered to test a paper's claim, and ASSAY_CONTROL=1 turns it into its control. You did "
    "not write it, and are not shown what it measured. Decide whether it tests the claim, not whether the claim is "
    "true. The notes are hints from a program, and a sound test may have any of them.",
    {
        "typed": "Is the quantity typed in, read from a stored result, or worked out from the claim's own number or "
        "formula, with or without noise?",
        "quantity": "Does it measure another quantity than the claim's, or hold it to another number or relation?",
        "conditions": "Sizes aside, does it depart from the claim's conditions: the method, data, distribution or "
        "parameters, or floating point where the claim is exact?",
        "control": "Does the control fail to change something that the claim is about, in the same measurement? It "
        "may rightly leave the result as it is, as for an invariance.",
        "tolerance": "Is a tolerance wider than the paper's rounding or stated error without a reason that holds, "
        "or so wide that a false claim would pass?",
        "scale": "Are the sizes, the samples or the range of cases smaller than the claim needs, as when a fixed seed "
        "has every run repeat one draw? Or is only a part of the claim tested?",
    },
    {"typed": "where the quantity is computed", "control": "where the control acts"},
)
SUPPORT = Questions(
    "A passage is quoted in support of a claim. That is enough only for a claim about what the paper says, defines "
    "or assumes.",
    {
        "result": "Does the claim say that some result is true, which no quotation can show?",
        "passage": "Does the passage, in its context, fail to bear out all of the claim?",
    },
    {"passage": "the quotation"},
)
CONTRADICTION = Questions(
    "Two passages of one paper are said to contradict each other, and so to make a claim false.",
    {
        "compatible": "Read in their contexts and with good will, can both be true?",
        "beside": "Could the claim be true all the same?",
    },
    {"compatible": "both quotations"},
)
# What a yes says. One to `scale` is no fault, and makes the verdict `toy`.
FAULTS = {
    "typed": "the quantity is not measured",
    "quantity": "it is not the claim's quantity",
    "conditions": "it departs from the claim's conditions",
    "control": "the control changes nothing that the claim is about",
    "tolerance": "the tolerance is too wide",
    "result": "the claim needs an experiment",
    "passage": "the passage does not bear the claim out",
    "compatible": "both passages can be true",
    "beside": "the claim could be true all the same",
}
# These lapse when the evidence moves to another claim.
ABOUT_THE_CLAIM = ("quantity", "conditions", "result", "passage", "beside")


def questions_on(registration: Registration) -> Questions:
    if registration.experiment:
        return EXPERIMENT
    return CONTRADICTION if registration.against else SUPPORT
