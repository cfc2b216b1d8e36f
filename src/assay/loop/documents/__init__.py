"""Loops over documents: a panel of judges as the scorer, behind checks that no judge can be talked out of.

These void a try. They run in order, and the first three cost nothing. Each compares the try with the start,
so nothing creeps in over several tries.

1. Its length, its sections and its pinned disclosures. A disclosure in a comment, or struck out, does not
   count.
2. A number, or one of a few stock boasts ("world-class", "revolutionary"), that is in neither the start nor
   the panel's evidence.
3. `score.build` and `score.check`.
4. A factual claim for which the first judge can quote no backing from the evidence or the start. If that
   check fails to answer, the try is void too.

Judges see the rubric, the evidence and one version. The proposer is told the panel's mean, the errors that
quote the document, and the evidence (unless it is `private`). It never sees the panel file, a dimension's
score, a verdict, or what a judge asked for.

If one judge gives no usable reply, the run has no score. An outage stops the loop, and the try is scored when
it resumes. The judges' calls count toward `budget.usd`, and the search leaves enough for the confirmation and
the holdout.
"""
