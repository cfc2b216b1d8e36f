"""Showing and using what a loop found. Nothing here runs a step, so it is quick and works while the loop runs."""
