"""From a logbook's content to the files of its Space. Nothing that reads logbooks imports this."""
