"""The claims of a paper: listing them, and finding in the paper what each one cites. No model is asked.

UTF-8 text has one claim a line. List marks (`-`, `1.`, `Claim 2:`) and Markdown headings are dropped. JSON is
a list of strings or of objects with `text`, on its own, under `claims`, or under a paper's id. With several
papers, choose one with `--id`.

Anchors may be abbreviated, listed or ranged: `Thm. B.1`, `Figs. 5 and 6`, `Eq. (7)`, `Lemmas 2.1-2.3`, `§4`,
`Appendix C`. `Figure 4b` is found if Figure 4 is. `Table II` and `Table 2` are the same table.

An anchor is `found`, `missing` or `unknown`, with a `reason`. A claim's `version_gap` is true if any is
missing, null if any other is unknown, and else false.

An anchor is unknown when:

- it points into another work ("Theorem 2 of Smith et al.") or a supplement, or may be a list's item
  ("Assumption A1");
- in source, an input, a declaration or an unfamiliar class is missing, or a number rests on a condition that
  cannot be decided;
- in a PDF, a page is only a picture, a line could be a heading or a mention, or the text mentions a label for
  which the numbering has room.

The output of `assay audit screen --json`:

    {"origin": "pdf",
     "statements": [{"label": "Theorem 3.2", "kind": "Theorem", "number": "3.2", "text": "Theorem 3.2 (…",
                     "page": 4, "file": null, "line": null, "certain": true}],
     "tables": [], "figures": [], "equations": [], "sections": [], "algorithms": [],
     "doubts": [{"reason": "…", "kind": "Equation", "number": "140"}],
     "claims": [{"text": "Theorem 2 gives…", "version_gap": true,
                 "anchors": [{"label": "Theorem 2", "status": "missing", "place": null, "reason": "…"}]}]}

`origin` is `pdf` or `source`. A part's `text` is cut at 300 characters; from a PDF it may run past the part's
end. `certain` is false where the number is a guess. A doubt names what may exist without having been found;
null stands for any kind or number.
"""
