"""What a proposer remembers from try to try: the history that it can search, its notes, and its conversation."""
