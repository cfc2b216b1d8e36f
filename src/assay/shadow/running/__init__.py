"""Running a study: the agents' sessions, the tools that they are given, and the watch that is kept on them."""
