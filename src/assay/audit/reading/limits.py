"""How large a paper may be."""

FILE_BYTES = 200_000_000  # a PDF, a download, or an archive, packed or unpacked
FILES = 10_000
TEXT_BYTES = 5_000_000  # a PDF's text, or the LaTeX read, counting a file each time that it is input
NESTING = 40  # inputs within inputs, and macros within macros
GROUPS = 255  # open braces and environments, as in TeX
EXPANSIONS = 300_000
EXPANDED_BYTES = 10_000_000
DOWNLOAD_SECONDS = 120
