"""Names and limits of the ICML 2026 reproduction contest."""

TAG = "icml2026-repro"
PAPER_TAG = "paper-"
NAME_START = "repro-"
TITLE_START = "Reproduction:"
SUMMARY, CONCLUSION = "executive-summary", "conclusion"
INDEX = "pages/index.md"
JUDGE_READS = 120_000  # characters
LONGEST_NAME = 86  # the Hub allows 96, and Trackio appends "-artifacts"
