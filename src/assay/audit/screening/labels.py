"""How papers and claims spell a label such as "Theorem 3.2"."""

import re

from assay.audit.paper import ALGORITHM, EQUATION, FIGURE, SECTION, TABLE

# Each kind of statement, then its other spellings.
_STATEMENTS = """Theorem thm, Lemma lem lemmata, Proposition prop, Corollary cor corollaries,
    Definition def defn, Assumption assump asm, Remark rem rmk, Conjecture conj, Claim, Example, Fact,
    Problem, Condition, Observation obs, Property properties, Hypothesis hypotheses, Axiom, Question,
    Result, Finding, Principle, Postulate, Notation, Exercise, Construction"""
_STRUCTURE = f"""{SECTION} sec sect subsection appendix appendices app appx chapter, {TABLE} tab tbl,
    {FIGURE} fig, {EQUATION} eq eqn, {ALGORITHM} alg algo"""


def _spellings(table: str) -> dict[str, str]:
    rows = [row.split() for row in table.split(",")]
    return {word.lower() + plural: row[0] for row in rows for word in row for plural in ("", "s")}


STATEMENT_KINDS = _spellings(_STATEMENTS)
KINDS = STATEMENT_KINDS | _spellings(_STRUCTURE)

# 3, 3.2, B.1, S4, II, III-A, B. The bounds keep a search linear.
NUMBER = (
    r"(?:[IVX]{1,6}-[A-Z]\d?|(?:[A-Z]{1,2}-?\d{1,4}|\d{1,4}|[IVX]{2,6}|[A-Z])(?:\.\d{1,3}){0,4})(?!\.?\d)"
)
_ROMAN = {"M": 1000, "CM": 900, "D": 500, "CD": 400, "C": 100, "XC": 90, "L": 50, "XL": 40}
_ROMAN |= {"X": 10, "IX": 9, "V": 5, "IV": 4, "I": 1}


def roman(value: int) -> str:
    numeral = ""
    for letters, worth in _ROMAN.items():
        times, value = divmod(value, worth)
        numeral += letters * times
    return numeral


_ARABIC = {roman(value): str(value) for value in range(1, 40)}


def steps(number: str) -> tuple[str, ...]:
    """Without punctuation, so that A1 and A.1 are one number."""
    return tuple(re.findall(r"\d+|[A-Za-z]+|['*]", number))


def in_arabic(number: str) -> tuple[str, ...]:
    """The steps of a number that starts with a Roman numeral: II is 2, and III-A is 3.1."""
    first, *rest = steps(number) or ("",)
    if first not in _ARABIC:
        return steps(number)
    return _ARABIC[first], *(str(ord(s) - 64) if len(s) == 1 and s.isupper() else s for s in rest)
