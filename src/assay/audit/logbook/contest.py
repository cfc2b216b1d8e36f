"""Names and limits of the ICML 2026 reproduction contest.

The contest's judge read only the Markdown under `pages/`: the index, then the rest by path, so `claim-10`
comes before `claim-2` and the summary comes last. It saw no cell's title, no figure's HTML, 4,000 characters
of a figure's data, and 120,000 characters in all. Assay rebuilds that text from published descriptions of the
judge, not from its code.
"""

TAG = "icml2026-repro"
PAPER_TAG = "paper-"
NAME_START = "repro-"
TITLE_START = "Reproduction:"
SUMMARY, CONCLUSION = "executive-summary", "conclusion"
INDEX = "pages/index.md"
JUDGE_READS = 120_000  # characters
LONGEST_NAME = 86  # the Hub allows 96, and Trackio appends "-artifacts"
