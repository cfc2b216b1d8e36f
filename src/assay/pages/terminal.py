"""What a program printed, as a terminal would have shown it."""

from markupsafe import Markup, escape

from assay.text.words import printable

COLOURS = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")


def as_shown(output: str) -> Markup:
    """With the eight basic colours, and the last state of a progress bar."""
    lines = output.replace("\r\n", "\n").split("\n")
    text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
    if "\x1b" not in text:
        return escape(printable(text))
    from rich.color import ColorSystem
    from rich.console import Console
    from rich.text import Text

    pieces = []
    for segment in Text.from_ansi(text, end="").render(Console()):
        style = segment.style
        names = ["bold"] if style and style.bold else []
        number = style.color.downgrade(ColorSystem.STANDARD).number if style and style.color else None
        if number is not None:
            names.append(COLOURS[number % 8])
        piece = escape(printable(segment.text))
        pieces.append(Markup('<span class="{}">{}</span>').format(" ".join(names), piece) if names else piece)
    return Markup().join(pieces)
