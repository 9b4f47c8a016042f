"""Text in a form's charset, by the Encoding Standard. Charsets go by their Python names."""

import re
from functools import cache

_LABELS = {
    "big5hkscs": "Big5",
    "cp866": "IBM866",
    "cp932": "Shift_JIS",
    "cp949": "EUC-KR",
    "euc_jp": "EUC-JP",
    "gb18030": "gb18030",
    "iso2022_jp": "ISO-2022-JP",
    "mac-cyrillic": "x-mac-cyrillic",
    "mac-roman": "macintosh",
    "x-user-defined": "x-user-defined",
}
# The first bytes of the two-byte codes that a browser writes. It reads a few more.
_LEAD_BYTES = {
    "big5hkscs": range(0xA1, 0xFF),
    "cp932": [*range(0x81, 0xA0), *range(0xE0, 0xED), *range(0xFA, 0xFD)],
    "cp949": range(0x81, 0xFF),
    "euc_jp": range(0x8E, 0xFF),
    "gbk": range(0x81, 0xFF),
}
_BIG5_TAKES_LAST_CODE = "═╞╡╪十卅"


def label_of(charset: str) -> str:
    """The name that a browser gives it in `_charset_`."""
    if charset in _LABELS:
        return _LABELS[charset]
    return re.sub("^CP", "windows-", charset.upper()).replace("ISO8859", "ISO-8859")


def encoded(text: str, charset: str) -> bytes:
    if text.isascii() or charset in ("utf-8", "gb18030", "iso2022_jp"):
        return text.encode("ascii" if text.isascii() else charset, "xmlcharrefreplace")
    codes = _codes(charset)
    return b"".join(codes.get(each) or b"&#%d;" % ord(each) for each in text)


@cache
def _codes(charset: str) -> dict[str, bytes]:
    """The inverse of a browser's decoder. Python's encoders lack some of its characters, like ①."""
    from w3lib.encoding import to_unicode

    singles = [bytes([byte]) for byte in range(256)]
    pairs = [bytes([a, b]) for a in _LEAD_BYTES.get(charset, ()) for b in range(0x40, 0xFF)]
    codes: dict[str, bytes] = {}
    for code in singles + pairs:
        text = to_unicode(code, charset)
        takes_last = charset == "big5hkscs" and text in _BIG5_TAKES_LAST_CODE
        if len(text) == 1 and text != "\ufffd" and (takes_last or text not in codes):
            codes[text] = code
    if charset in ("cp932", "euc_jp"):
        codes |= {"¥": b"\\", "‾": b"~", "−": codes["－"]}
    return codes
