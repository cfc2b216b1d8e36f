"""Getting the next version: from the built-in tuner, from an agent, or by making earlier edits again."""
