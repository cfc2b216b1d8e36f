"""Shadow evaluations: an open research question, graded by those who answered it."""
