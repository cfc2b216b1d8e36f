"""The experts' reviews: the form that they fill in, the file that comes back, and where they disagree."""
