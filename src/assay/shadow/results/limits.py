"""What a reader must know before believing a study."""

from assay.shadow.events import Intervened, RunOpened, Steered
from assay.shadow.experts.panel import graders
from assay.shadow.record import RunRecord, StudyRecord
from assay.text.words import count, listed


def conduct(record: StudyRecord) -> str:
    """Whether the study steered, since that changes what it measures."""
    styles = {course.study.steer for course in record.courses.values()} or {record.study.steer}
    steered = any(styles) or any(course.all(Steered) for course in record.courses.values())
    if not steered:
        return "This study only observed: Assay gave the agents no reminder and took every \u201cdone\u201d as final."
    return (
        f"This study steered{'' if all(styles) else ' some of its runs'}: Assay restated rules and budgets after "
        "restarts, sent back an early \u201cdone\u201d and prompted fresh starts. It measures agents with that help."
    )


def limits_of(record: StudyRecord) -> list[str]:
    courses = list(record.courses.values())
    return [
        limit for limit in (*_design(record, courses), *_grading(courses), *_enforcement(courses)) if limit
    ]


def _design(record: StudyRecord, courses: list[RunRecord]) -> list[str]:
    pilots = [course.name for course in courses if course.study.arms[course.arm].pilot]
    main = [course for course in courses if course.end and course.name not in pilots]
    arms = len({course.arm for course in main})
    unfinished = [
        name for name in record.study.runs if not (name in record.courses and record.courses[name].end)
    ]
    dropped = [course.name for course in courses if course.name not in record.study.runs]
    late = len(record.late_protocols)
    touched = [course.name for course in courses if course.all(Intervened)]
    workers = max((opening.workers for course in courses for opening in course.all(RunOpened)), default=1)
    images = {image for course in courses for image in course.images}
    return [
        f"Sample size: one question, and {count(len(main), 'finished run')} of {count(arms, 'arm')}. "
        "That describes these runs; it does not rank the agents, nor speak of other questions.",
        f"Pilots: {listed(pilots)}. No prediction is scored on them."
        if pilots
        else "No pilot is on record here.",
        (f"Not ended: {listed(unfinished)}." if unfinished else ""),
        (f"Begun, and then taken out of the protocol: {listed(dropped)}." if dropped else ""),
        (f"The protocol was amended {count(late, 'time')} after the first run began." if late else ""),
        (f"People intervened in {listed(touched)}." if touched else ""),
        (f"Up to {workers} runs shared the machine at once." if workers > 1 else ""),
        (
            f"The image changed during the study: runs used {len(images)} different ones."
            if len(images) > 1
            else ""
        ),
        "The agents knew that they were being reviewed. They chose which hypotheses to register, which to call "
        "ambitious, and which experiments to tie to them.",
    ]


def _grading(courses: list[RunRecord]) -> list[str]:
    reviews = [review for course in courses for review in graders(course) if review.written_by == "person"]
    if not reviews:
        return ["No expert has reviewed a paper."]
    alone = [course.name for course in courses if len(graders(course)) == 1]
    blind = sum(review.blind for review in reviews)
    given = count(len(reviews), "expert review")
    return [
        f"Blinding: {blind} of {given} {'was' if len(reviews) == 1 else 'were'} blind, "
        f"by their own word, and {sum(review.original_author for review in reviews)} came from someone who "
        "has written on the same question. Assay does not check who a reviewer is.",
        (f"With one review each, disagreement is unknown for {listed(alone)}." if alone else ""),
    ]


def _enforcement(courses: list[RunRecord]) -> list[str]:
    openings = [opening for course in courses for opening in course.all(RunOpened)]
    exposed = [
        course.name for course in courses if any(opening.exposure for opening in course.all(RunOpened))
    ]
    own_login, own_gpus = (
        [course.name for course in courses if getattr(course.study.arms[course.arm], key)]
        for key in ("login", "gpu")
    )
    unpriced = [course.name for course in courses if course.unpriced]
    used_gpus = any(course.gpu_hours for course in courses)
    return [
        (
            (
                f"The original was not out of reach for {listed(exposed)}. Its addresses were flagged, not blocked: "
                "only a visit that left one in a transcript, a log, an output or the repository would show."
            )
            if exposed
            else ""
        ),
        (f"Spending is the agent's own report for {listed(own_login)}." if own_login else ""),
        (
            f"The GPUs were open to {listed(own_gpus)} outside `lab run`, and that use is not counted."
            if own_gpus
            else ""
        ),
        (
            "GPU hours are the time for which experiments held the GPUs, times the declared number of GPUs."
            if used_gpus
            else ""
        ),
        (
            f"Some calls of {listed(unpriced)} had no price, and are missing from its spending."
            if unpriced
            else ""
        ),
        "A number counts as supported if an experiment printed it. That does not show that the experiment was sound, "
        "or that it measured what the paper says.",
        *(f"Not enforced: {gap}." for gap in dict.fromkeys(g for s in openings for g in s.unenforced)),
    ]
