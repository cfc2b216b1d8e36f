"""Other people's projects and logs: drafting a task from one (`init`), and reviewing a loop's keeps (`recheck`)."""
