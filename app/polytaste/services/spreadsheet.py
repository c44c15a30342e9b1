"""Keeping exported text from running as a spreadsheet formula, in a way that import can undo.

An apostrophe goes in front of anything that could begin a formula. That is at the start of a cell,
and after any character at which a spreadsheet set to another separator would start one. An apostrophe
already in such a place gets one too, so removing one from each place restores the text exactly.
"""

import re

MARK = "polytaste_export"
"""An empty column with this name says that the file is escaped. Other files' apostrophes are text."""

_CELL_START = r"(^|[;\t\r\n])"
# The last branch protects empty text, and a leading blank or byte-order mark, which readers drop.
_RISKY = re.compile(_CELL_START + r"""(?=(?:"|[^\S\t\r\n])*[=+\-@＝＋－＠]|')|^(?=[\s\ufeff]|\Z)""")

UNESCAPE_SQL = f"regexp_replace({{}}, '{_CELL_START}''', '\\1', 'g')"


def escape(text: str) -> str:
    return _RISKY.sub(r"\1'", text)
