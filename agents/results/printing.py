"""Text that `print` can write, whatever the encoding of standard output.

A result's `str` passes through here. A value that goes into cells and files gives its exact text to
`format`.
"""

import sys


def for_print(text: str) -> str:
    """Write each character that standard output lacks as its escape, so that no name is lost."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
