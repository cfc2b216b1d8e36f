"""The back end `none`: a step is held to its limits, and hidden from nothing."""

from assay.sandbox.access import SHELL
from assay.sandbox.backends.local import Launch, LocalSandbox
from assay.sandbox.step import Step


class Unconfined(LocalSandbox):
    name = "none"

    def unenforced(self, door: bool = False) -> list[str]:
        return [
            "files: every step can read and change all of this user's files, private ones too",
            "network: every step can reach it",
            "processes: a step can signal and inspect this user's other processes, and read their keys",
        ]

    def launch(self, step: Step) -> Launch:
        return Launch([SHELL, "-c", step.command], step.env)
