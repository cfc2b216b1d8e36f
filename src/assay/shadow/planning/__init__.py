"""Before a study runs: its file, its materials, the sealed original and the frozen protocol."""
