"""LaTeX's numbering. The labels in CASES are the ones that pdfLaTeX prints."""

import re

import pytest

from assay.audit.reading import read_paper

PLAIN = r"\newtheorem{theorem}{Theorem}"
SHARED = r"\newtheorem{theorem}{Theorem}[section]\newtheorem{lemma}[theorem]{\bf Lemma}"
TOOLS = r"\usepackage{thmtools,thm-restate}"

# <name> stands for a whole environment. Each case is a preamble, a body and the labels.
CASES = {
    "shared counters and appendices": (
        SHARED + r"\newtheorem*{note}{Note}",
        r"\section{One}<theorem><note><lemma>\section*{No}<lemma>\section{Two}<lemma>\appendix\section{More}<theorem>",
        "Section 1, Theorem 1.1, Lemma 1.2, Lemma 1.3, Section 2, Lemma 2.1, Section A, Theorem A.1",
    ),
    "resets reach down": (
        r"\newtheorem{theorem}{Theorem}[subsection]",
        r"\section{One}\subsection{Sub}<theorem>\section{Two}<theorem>",
        "Section 1, Section 1.1, Theorem 1.1.1, Section 2, Theorem 2.0.1",
    ),
    "counters set by hand": (
        PLAIN + r"\newcounter{saved}",
        r"<theorem>\setcounter{saved}{\value{theorem}}\setcounter{theorem}{6}<theorem>"
        r"\setcounter{theorem}{\value{saved}}\addtocounter{theorem}{1}<theorem>"
        r"\renewcommand{\thetheorem}{S\arabic{theorem}}<theorem>",
        "Theorem 1, Theorem 7, Theorem 3, Theorem S4",
    ),
    "within and without": (
        SHARED + r"\counterwithout{theorem}{section}\numberwithin{equation}{section}",
        r"\section{One}<theorem><equation>\appendix\counterwithin{theorem}{section}\section{More}<lemma><equation>",
        "Section 1, Theorem 1, Equation 1.1, Section A, Lemma A.1, Equation A.1",
    ),
    "thmtools": (
        TOOLS + r"\declaretheorem[name=Theorem, numberwithin=section]{thm}\declaretheorem[sibling=thm]{lemma}"
        r"\declaretheorem[numbered=no]{remark}\declaretheorem{claim}[parent=thm]",
        r"\section{One}<thm><remark><lemma><claim>",
        "Section 1, Theorem 1.1, Lemma 1.2, Claim 1.2.1",
    ),
    "restatable": (
        TOOLS + SHARED,
        r"\section{One}\begin{restatable}[Big]{theorem}{main}It holds.<equation>\end{restatable}<lemma>"
        r"\appendix\section{More}\main*<lemma><equation>",
        "Section 1, Theorem 1.1, Equation 1, Lemma 1.2, Section A, Lemma A.1, Equation 2",
    ),
    "restatable ahead of its place": (
        TOOLS + SHARED,
        r"\section{One}\begin{restatable*}{theorem}{main}It holds.\end{restatable*}<lemma>\section{Two}\main",
        "Section 1, Lemma 1.1, Section 2, Theorem 2.1",
    ),
    "restated by hand": (
        PLAIN + r"\newtheorem{inner}{Theorem}\newtheorem*{again}{Theorem \ref{a}}"
        r"\newenvironment{custom}[1]{\renewcommand\theinner{#1}\inner}{\endinner}",
        r"\begin{theorem}\label{a}It holds.\end{theorem}\begin{custom}{\ref{a}}It holds.\end{custom}<again>"
        r"\begin{custom}{9}It holds.\end{custom}"
        r"{\renewcommand{\thetheorem}{\ref{a}}<theorem>\addtocounter{theorem}{-1}}<theorem>",
        "Theorem 1, Theorem 9, Theorem 2",
    ),
    "what is never typeset": (
        PLAIN
        + r"\usepackage{comment}\newif\iflong\longtrue\newcommand{\cut}[1]{}\newcommand{\unused}{<theorem>}",
        "% <theorem>\n"
        r"5\% <theorem>\iffalse<theorem>\iflong<theorem>\else<theorem>\fi $a\iff b$\fi\cut{<theorem>}"
        r"\iflong<theorem>\else<theorem><theorem>\fi\verb|\begin{theorem}%|\if0<theorem>\fi"
        "\n\\begin{verbatim}\n<theorem>\n\\end{verbatim}\n\\begin{comment}\n<theorem>\n\\end{comment}\n<theorem>",
        "Theorem 1, Theorem 2, Theorem 3",
    ),
    "macros and wrappers": (
        PLAIN + r"\usepackage{aliascnt}\newaliascnt{lemma}{theorem}\newtheorem{lemma}[lemma]{Lemma}"
        r"\aliascntresetthe{lemma}\newenvironment{framed}{\begin{quote}\begin{lemma}}{\end{lemma}\end{quote}}"
        r"\def\be{\begin{equation}}\def\ee{\end{equation}}\def\ba#1\ea{\begin{align}#1\end{align}}",
        r"<theorem><framed>\be x\ee\ba x\\y\ea",
        "Theorem 1, Lemma 2, Equation 1, Equation 2, Equation 3",
    ),
    "rows of formulas": (
        r"\newcommand{\numberthis}{\addtocounter{equation}{1}\tag{\theequation}}",
        r"\begin{align}a\nonumber\\ \sum_{\substack{i\\j}}\begin{cases}a\\b\end{cases}\\c\tag{by parts}\end{align}"
        r"<equation*>\begin{align*}a\\b\numberthis\end{align*}\begin{multline}a\\b\end{multline}"
        r"\begin{subequations}\begin{gather}a\\b\end{gather}\end{subequations}<equation>",
        "Equation 1, Equation 2, Equation 3, Equation 4a, Equation 4b, Equation 4, Equation 5",
    ),
    "floats": (
        r"\usepackage{subcaption,algorithm}",
        r"\begin{figure}[h]\begin{subfigure}{3cm}x\caption{Panel}\end{subfigure}\caption{Both}\end{figure}"
        r"\begin{table}[h]\caption*{None}\end{table}\begin{table}[h]\caption{One}\caption{Two}\end{table}"
        r"\begin{center}\captionof{figure}{Loose}\end{center}\begin{algorithm}[h]\caption{Sort}\end{algorithm}",
        "Figure 1, Table 1, Table 2, Figure 2, Algorithm 1",
    ),
    "the appendices environment": (
        SHARED + r"\usepackage{appendix}",
        r"\section{One}\begin{appendices}\section{More}<lemma>\end{appendices}",
        "Section 1, Section A, Lemma A.1",
    ),
    "a thmtools style that numbers": (
        TOOLS + r"\declaretheoremstyle[numberwithin=section]{own}\declaretheorem[style=own]{theorem}"
        r"\ifx\theorem\undefined\newtheorem{theorem}{Theorem}\fi",
        r"\section{One}<theorem>",
        "Section 1, Theorem 1.1",
    ),
    "a macro that declares repeats": (
        SHARED
        + r"\makeatletter\newtheorem*{rep@t}{\rep@title}\newcommand{\newrep}[2]{\newenvironment{rep#1}[1]"
        r"{\def\rep@title{#2 \ref{##1}}\begin{rep@t}}{\end{rep@t}}}\makeatother\newrep{lemma}{Lemma}",
        r"\section{One}\begin{replemma}{a}Soon.\end{replemma}<theorem>\begin{lemma}\label{a}Now.\end{lemma}",
        "Section 1, Theorem 1.1, Lemma 1.2",
    ),
    "boxes": (
        r"\usepackage[most]{tcolorbox}\newtcbtheorem[number within=section]{boxthm}{Theorem}{}{th}",
        r"\section{One}\begin{boxthm}{Title}{a}It holds.\end{boxthm}",
        "Section 1, Theorem 1.1",
    ),
}
BODY = r"\section{One}<theorem><lemma>\subsection{Sub}\subsubsection{Deep}<theorem>"
CLASSES = {
    "{llncs}": "Section 1, Theorem 1, Lemma 1, Section 1.1, Theorem 2",
    "[envcountsame,envcountsect]{llncs}": "Section 1, Theorem 1.1, Lemma 1.2, Section 1.1, Theorem 1.3",
    "{jmlr}": "Section 1, Theorem 1, Lemma 2, Section 1.1, Section 1.1.1, Theorem 3",
    "{acmart}": "Section 1, Theorem 1.1, Lemma 1.2, Section 1.1, Section 1.1.1, Theorem 1.3",
}


def source(preamble, body, style=r"{article}\usepackage{amsmath,amsthm}"):
    text = f"\\documentclass{style}{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"
    return re.sub(r"<([a-z*]+)>", r"\\begin{\1} It holds. \\end{\1}", text)


def labels(path):
    paper = read_paper(path)
    assert all(part.certain for part in paper.parts) and not paper.doubts
    return ", ".join(part.label for part in paper.parts)


@pytest.mark.parametrize("case", CASES)
def test_numbers_are_those_that_latex_prints(write, case):
    preamble, body, expected = CASES[case]
    assert labels(write("main.tex", source(preamble, body))) == expected


@pytest.mark.parametrize("style", CLASSES)
def test_a_known_class_need_not_be_there(write, style):
    assert labels(write("main.tex", source("", BODY, style))) == CLASSES[style]


def test_inputs_and_local_styles_are_read_in_order(write):
    write(
        "own.sty",
        r"\DeclareOption{late}{\newtheorem{thm}{Never}}\newtheorem{thm}{Theorem}\endinput\setcounter{thm}{5}",
    )
    write("parts/one.tex", "Text. % hidden\r\n\r\n\\begin{thm}First.\\end{thm}\\input parts/two")
    write("parts/two.tex", r"\begin{thm}Second.\end{thm}")
    paper = read_paper(write("main.tex", source(r"\usepackage{url,own}", r"\include{parts/one}")))
    assert [(part.label, part.place, part.text) for part in paper.statements] == [
        ("Theorem 1", "parts/one.tex:3", r"\begin{thm}First.\end{thm}"),
        ("Theorem 2", "parts/two.tex:1", r"\begin{thm}Second.\end{thm}"),
    ]
    assert paper.origin == "source" and "Second." in paper.text and "hidden" not in paper.text


@pytest.mark.parametrize(
    "preamble, body, expected",
    [
        (PLAIN, "<theorem><theorem>", [False, True, True]),
        (r"\usepackage{absent}", "<theorem><theorem>", [None, None, True]),
        (PLAIN, r"<theorem>\input{absent}<theorem>", [None, None, None]),
        (r"\usepackage{absent}", "<boxedtheorem>", [None, None, True]),
        (PLAIN, r"\ifpdf<theorem>\else<theorem>\fi", [None, None, True]),
        (PLAIN, r"\setcounter{theorem}{\unheardof}<theorem>", [None, None, True]),
        (PLAIN, r"\textbf{Theorem 3.} It holds.", [True, None, True]),
    ],
)
def test_what_cannot_be_told_is_unknown_and_hides_no_other_gap(write, gaps, preamble, body, expected):
    assert gaps(write("main.tex", source(preamble, body)), "Theorem 2", "Theorem 3", "Table 1") == expected


def test_roman_numbers_answer_to_arabic_ones(write, gaps):
    body = r"\section{A}\section{B}\subsection{C}\begin{table}\caption{T}\end{table}"
    paper = write("main.tex", source("", body, "{IEEEtran}"))
    assert gaps(paper, "Section II-A", "Section 2.1", "Table 1", "Table II") == [False, False, False, True]
