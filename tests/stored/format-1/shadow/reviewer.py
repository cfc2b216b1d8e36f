"""A scripted stand-in for the blind reviewer. It only counts the estimators that a paper measured."""

from pathlib import Path


def recommend(paper):
    return "Weak Accept" if paper.count("squared error of") >= 3 else "Weak Reject"


if __name__ == "__main__":
    print("A paper should compare three estimators or more.")
    print("Recommendation:", recommend(Path("paper.txt").read_text()))
