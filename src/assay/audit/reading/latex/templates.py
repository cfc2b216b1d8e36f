"""How well-known classes and packages number things, since sources often come without them."""

import re
from collections.abc import Sequence

BASE = r"""
\newcounter{chapter}\newcounter{section}\newcounter{subsection}\newcounter{subsubsection}\newcounter{paragraph}
\counterwithin{subsection}{section}\counterwithin{subsubsection}{subsection}\counterwithin{paragraph}{subsubsection}
\newcounter{equation}\newcounter{table}\newcounter{figure}\newcounter{algorithm}\newaliascnt{algocf}{algorithm}
\setcounter{secnumdepth}{3}
\def\appendix{\setcounter{section}{0}\setcounter{subsection}{0}\gdef\thesection{\Alph{section}}}
\def\appendices{\appendix}
\def\ContinuedFloat{\addtocounter{\@captype}{-1}}
"""
_BOOK = r"""
\counterwithin{section}{chapter}\counterwithin{equation}{chapter}\counterwithin{table}{chapter}
\counterwithin{figure}{chapter}\setcounter{secnumdepth}{2}
\def\appendix{\setcounter{chapter}{0}\setcounter{section}{0}\gdef\thechapter{\Alph{chapter}}}
"""
_ROMAN = r"""
\def\thesection{\Roman{section}}\def\thesubsection{\thesection-\Alph{subsection}}
\def\thesubsubsection{\thesubsection\arabic{subsubsection}}\def\thetable{\Roman{table}}
"""
_REVTEX = (
    r"\appto\appendix{\counterwithin*{equation}{section}\gdef\theequation{\thesection\arabic{equation}}}"
)
_ELSEVIER = r"\appto\appendix{\counterwithin{equation}{section}\gdef\thetable{\thesection.\arabic{table}}"
_ELSEVIER += r"\gdef\thefigure{\thesection.\arabic{figure}}}"
_SIAM = "".join(rf"\counterwithin{{{name}}}{{section}}" for name in ("equation", "algorithm"))
_USUAL = "lemma corollary proposition definition"
# Their code is intricate, and changes no number in a way that is not built in here.
_NEUTRAL = re.compile(
    r"article|scrartcl|extarticle|amsart|natbib|fancyhdr|algorithmic(x)?|algpseudocode|hyperref|cleveref|amsthm"
    r"|amsmath|thmtools|thm-restate|(sub)?caption|subfig(ure)?|xcolor|eso-pic|url|booktabs|microtype|lineno"
    r"|etoolbox|float|wrapfig|enumitem|listings|appendix|aliascnt|comment|forloop|todonotes|subfiles"
)


def preamble(name: str, options: Sequence[str]) -> str | None:
    """LaTeX that numbers as this class or package does; None if it is not known."""
    if name in ("llncs", "svjour3", "svproc"):
        within = "[section]" if "envcountsect" in options else ""
        others = f"{_USUAL} conjecture example exercise note problem property question remark solution case"
        depth = r"\setcounter{secnumdepth}{2}" if name != "svjour3" else ""
        return _theorems(others, "envcountsame" in options, within) + r"\newtheorem*{claim}{Claim}" + depth
    if re.fullmatch(r"jmlr|jmlr2e|(colt|alt|l4dc|clear)\d{4}|midl", name):
        return _theorems(f"{_USUAL} remark conjecture axiom", True) + r"\newtheorem{example}{Example}"
    if name == "acmart":
        return _theorems(f"{_USUAL} conjecture example", True, "[section]")
    if name.startswith(("lipics", "oasics")):
        return _theorems(f"{_USUAL} exercise example remark note observation conjecture claim", True)
    if name.startswith(("siamart", "siamonline")):
        return _theorems(_USUAL, True, "[section]") + _SIAM
    if name in ("IEEEtran", "ieeeconf"):
        return "" if "compsoc" in options else _ROMAN
    if name.startswith("revtex"):
        return _ROMAN + _REVTEX
    if name == "elsarticle":
        return _ELSEVIER
    if name in ("book", "report", "scrbook", "scrreprt", "memoir"):
        return _BOOK
    if name in ("algorithm", "algorithm2e"):
        levels = [level for level in ("section", "chapter") if {level, f"algo{level}"} & set(options)]
        return "".join(rf"\counterwithin{{algorithm}}{{{level}}}" for level in levels)
    return "" if _NEUTRAL.fullmatch(name) else None


def _theorems(others: str, shared: bool, within: str = "") -> str:
    share, own = ("[theorem]", "") if shared else ("", within)
    rest = (rf"\newtheorem{{{name}}}{share}{{{name.title()}}}{own}" for name in others.split())
    return rf"\newtheorem{{theorem}}{{Theorem}}{within}" + "".join(rest)
