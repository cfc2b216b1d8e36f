"""The process that starts a step, holds it to its limits and ends it. It needs only the standard library."""
