"""Any text as ASCII that plain pdflatex prints and does not obey."""

import re
import unicodedata

from pylatexenc.latexencode import RULE_REGEX, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

# Half of pylatexenc's macros need a package or a font. These need none, so a table can be copied.
_TYPESET = re.compile(
    r"(?![«»ÐÞðþĄąĐđĘęĮįŉŊŋŲų])[ -~\u00a1-\u017f\u0391-\u03ce\u2018\u2019−–—“”…€≤≥≈≠∞√→]"
)
_RULES = [
    (re.compile(r"\|"), r"\\textbar"),  # the standard font has a dash in its place
    # Braces stop ligatures, and keep the end of the row before from taking these as its options.
    (re.compile(r"[-`'](?=[-`'])|[!?](?=`)|[\[\]*]"), r"{\g<0>}"),
]


def _code_point(char: str) -> str:
    return f"[U+{ord(char):04X}]"


_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[UnicodeToLatexConversionRule(RULE_REGEX, _RULES), "defaults"],
    unknown_char_policy=lambda char: f"{{{_code_point(char)}}}",
    unknown_char_warning=False,
)


def escape(text: str) -> str:
    r"""Escape `text`. A character that LaTeX's standard fonts lack shows as its code point.

    >>> print(escape("5% ± é 中"))
    5\% \ensuremath{\pm} \'e {[}U+4E2D{]}
    """
    return str(_ENCODER.unicode_to_latex(_printable(text)))


def printed_length(text: str) -> int:
    """Return roughly how many characters wide the escaped text prints."""
    return len(shown := _printable(text)) + 2 * shown.count("[U+")


def _printable(text: str) -> str:
    line = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(char if _TYPESET.match(char) else _code_point(char) for char in line)
