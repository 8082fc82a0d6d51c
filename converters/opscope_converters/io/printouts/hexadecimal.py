"""Text that spells out bytes or words in bare hexadecimal digits."""

import re

_COMMENT = re.compile(r"(?://|#).*|^@0+\b", re.MULTILINE)
_BLOB = re.compile(r'dense<"0x((?:[0-9a-fA-F]{2})++)">')
# xxd and hexdump -C: an offset, the bytes, and the same as characters.
_DUMP_LINE = re.compile(r"[0-9a-f]{8}(?::((?: (?:[0-9a-f]{2})++)++)  .*| ((?:  ?[0-9a-f]{2})++) ++\|.*)?")
_STREAM = re.compile(r"(?:[0-9a-f]{2}){9,}+(?:\n(?:[0-9a-f]{2})++)*+")
_DIGITS = re.compile(r"[0-9a-fA-F]+")


def dumped_bytes(body: str) -> bytes | None:
    """The bytes of a hex dump, or of an MLIR constant that is written as one string."""
    if blob := _BLOB.search(body):
        return bytes.fromhex(blob[1])
    if _STREAM.fullmatch(body := body.strip()) and re.search("[a-df]", body):
        return bytes.fromhex(body)
    if not _DUMP_LINE.match(body):
        return None
    lines = [_DUMP_LINE.fullmatch(line) for line in body.splitlines()]
    digits = "".join(line[1] or line[2] or "" for line in lines if line)
    return bytes.fromhex(digits) if digits and all(lines) else None


def bare_hex_words(body: str, file_name: str) -> list[str] | None:
    """A memory image's words, with 0x before each. A file's name or a letter must show that they are no decimals."""
    words = _COMMENT.sub("", body).replace(",", " ").split()
    if not words or not all(map(_DIGITS.fullmatch, words)):
        return None
    is_even = set(map(len, words)) in ({2}, {4}, {8}, {12}, {16})
    has_letters = not all(re.fullmatch(r"\d+(?:[eE]\d\d)?", word) for word in words)
    is_hex = file_name.lower().endswith((".hex", ".mem", ".memh")) or (is_even and has_letters)
    return [f"0x{word}" for word in words] if is_hex else None
