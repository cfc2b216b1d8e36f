"""The improvement loop: propose, score, decide, record."""
