"""From a logbook's content to the files of its Space. Nothing that reads logbooks imports this.

- `pages/`: The index; a summary with verdicts, scope and a poster; `claim-N` with the claim, verdict, reason,
  evidence, runs and history; a conclusion.
- `index.html`: The same as one page with no script, in place of Trackio's viewer.
- `logbook.json`, `workspace.json`, `README.md`: Trackio's manifest and the Space's card.
- `.assay-logbook`: The mark by which Assay knows what it may replace.

The same content always gives the same bytes. The Space is named `repro-`, the title, and a digest of the
paper's id. Every logbook carries the contest's tags; a paper with no OpenReview id gets `paper-unlisted-` and
that digest.

Text stays text. Trackio has no escapes. So in `pages/`, a zero-width space breaks anything in a claim, script
or output that could pass for a cell, fence, heading, link, tag or verdict, and `|` in a table or title
becomes the look-alike U+2223. Copy scripts from `index.html`, which needs neither. Keys are redacted and
terminal codes removed in every file.

It fits the judge's limit, counting even the cells' headers. Claims get equal shares, and what short ones
leave goes to the rest. Within a share, the middles of scripts and outputs go first, then those of other
evidence, then the oldest runs and history and the last exhibits and rows. The page says what was left out. A
claim, verdict or reason is never shortened; if those alone do not fit, nothing is written. `index.html`
follows the same rule with 1,000,000 characters.

It is read back by lint's parser, which shares no code with the layout. Lint's errors apply, as do its
warnings on layout and verdicts (except `links`). Each page must show its claim in full, the intended verdict,
and for any points a run, table or quotation.
"""
