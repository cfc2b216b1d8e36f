"""Who reads: a model or an agent that did not write the code answers fixed questions on it, and cites lines.

Assay checks each citation. An accusation without a true one is only a doubt.
"""

from assay.reader.inquiry import Finding, Inquiry, Line, Reading, read
from assay.reader.readers import Reader, open_reader, usual_usd
from assay.reader.spec import ReaderSpec

__all__ = [
    "Finding",
    "Inquiry",
    "Line",
    "Reader",
    "ReaderSpec",
    "Reading",
    "open_reader",
    "read",
    "usual_usd",
]
