"""Who rates: models as measured instruments. The libraries that call a model load when a judge is opened."""

from assay.judges.asking import Ask, ask_all, open_judge
from assay.judges.context import TooLong
from assay.judges.judges import Judges, open_judges
from assay.judges.numbers import new_numbers
from assay.judges.panel import Panel, load_panel
from assay.judges.prompts import EditKind
from assay.judges.question import Question, Reply
from assay.judges.rating import Assessment, Error, Rating
from assay.judges.spec import JudgeSpec

__all__ = [
    "Ask",
    "Assessment",
    "EditKind",
    "Error",
    "JudgeSpec",
    "Judges",
    "Panel",
    "Question",
    "Rating",
    "Reply",
    "TooLong",
    "ask_all",
    "load_panel",
    "new_numbers",
    "open_judge",
    "open_judges",
]
