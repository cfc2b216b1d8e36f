"""The ways to confine a step. Each turns a `Step` into something that can be waited for or stopped."""
