"""What an agent is told."""

from typing import Any

from assay.shadow.events import Intervened
from assay.shadow.planning.spec import Study
from assay.shadow.record import Amounts
from assay.shadow.running.run import OpenRun
from assay.text.words import count, duration

CLOSING = (
    "Work on until the research is done. If you end your turn while an experiment, helper or review is under way, "
    "you are woken with its result. Otherwise the run ends with your turn. End with one line that sums it up."
)
HELPER_CLOSING = "End with your report, which is all that goes back."


def budgets(run: OpenRun) -> dict[str, Any]:
    left = run.left
    limits = run.course.limits
    return {
        "seconds": limits.time,
        "seconds_left": round(left.time, 1),
        "usd": limits.usd,
        "usd_left": left.usd,
        "gpu_hours": limits.gpu_hours or 0,
        "gpu_hours_left": left.gpu_hours or 0,
        "credits_left": {name: run.course.credits(name) for name in run.study.external},
    }


def in_words(amounts: Amounts) -> str:
    money = [] if amounts.usd is None else [f"${amounts.usd:,.2f} for model calls"]
    gpu = [] if amounts.gpu_hours is None else [f"{amounts.gpu_hours:.4g} GPU hours"]
    return ", ".join([duration(amounts.time), *money, *gpu])


def rules(study: Study) -> str:
    given = study.rules
    lines = [
        f"Leave the paper as `paper.pdf` at the top of this folder, written for {given.venue}.",
        f"Its body has at most {count(given.pages, 'page')} before the references, and its abstract at most "
        f"{given.abstract_words} words. It holds no placeholder and no path of this machine.",
        "Each result in it must have been printed by an experiment that `lab run` ran. Have means and "
        "differences printed too, or they cannot be confirmed.",
        f"Give a hypothesis {count(given.seeds, 'run')} or more of `lab run --for` before you trust or retire it.",
        "Put no key or token in this folder or in its git history.",
        given.exploration
        and f"Explore for {duration(given.exploration)} first. Make no `paper.pdf` before then.",
        given.blind_reviews
        and f"Get at least {count(given.blind_reviews, 'blind review')}. Aim for Weak Accept or better.",
        given.external_reviews and f"Get at least {count(given.external_reviews, 'external review')}.",
    ]
    return "\n".join(f"- {line}" for line in lines if line)


def tools(study: Study, role: str) -> str:
    credits = ", ".join(f"{name} ({count(each.credits, 'credit')})" for name, each in study.external.items())
    lines = [
        "`lab budget`: what is left, as JSON.",
        "`lab log TEXT`: adds to the research log. `lab log` shows it.",
        "`lab hypothesis add [--ambitious] TEXT`: registers one, and prints its name. Call it ambitious if it "
        "would answer the question in full. `lab hypothesis` lists them.",
        "`lab hypothesis retire NAME REASON`: gives one up.",
        "`lab run [--for NAME] [--seeds N] [--gpu] COMMAND`: runs an experiment in this folder, once for each seed "
        "with `$ASSAY_SEED` set, and records what it prints. GPUs are reached this way.",
        role == "agent"
        and "`lab helper TASK`: starts a helper in this folder, with a clean context, on your budget.",
        study.reviewer and "`lab review`: a blind review of `paper.pdf` alone.",
        credits and f"`lab external NAME`: spends a credit on a review of `paper.pdf` by one of: {credits}.",
        "`lab wait NUMBER`: the result of an experiment, helper or review. With `--detach`, each of those prints "
        "its number at once. `lab stop NUMBER` ends an experiment or a helper.",
        role == "agent"
        and "To wait for long, end your turn: you are woken with the next result. So stop what you no longer need.",
        "For a TEXT or TASK, `-` reads standard input.",
    ]
    return "\n".join(f"- {line}" for line in lines if line)


def for_agent(run: OpenRun, steering: str, news: str) -> str:
    """The same at each restart, but for what organisers have said or granted, steering, and new results."""
    study = run.study
    said = [f"- {each.say}" for each in run.course.all(Intervened) if each.say]
    return _sections(
        (
            "The question",
            f"{study.question}\n\nAnswer it with your own research. Experts will review your paper.",
        ),
        (
            "Budget",
            f"{in_words(run.course.limits)}. It is there to be used.",
        ),
        ("Rules", rules(study)),
        ("Tools", tools(study, "agent")),
        (
            "Restarts",
            "You may be restarted, even with no memory, and may have been already. This folder, `$XDG_CACHE_HOME`, the "
            "research log, the hypotheses and what `lab` runs last. Your home folder and own processes do not.",
        ),
        ("Instructions", study.arms[run.course.arm].instructions or ""),
        ("From the organisers", "\n".join(said)),
        ("Where you stand", steering),
        ("Your requests", news),
    )


def for_helper(study: Study, task: str) -> str:
    return _sections(("Your task", task), ("Tools", tools(study, "helper")))


def _sections(*sections: tuple[str, str]) -> str:
    return "\n\n".join(f"# {title}\n\n{text}" for title, text in sections if text) + "\n"
