"""Before the search: trying the task out, and fixing the scorer version under which scores are compared."""
