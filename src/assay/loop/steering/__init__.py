"""A user and a running loop: what the user can change from another terminal, and what the loop tells the user."""
