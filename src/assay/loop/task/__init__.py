"""A loop's task: what the user wrote, the files that it names, and what each step sees of them."""
