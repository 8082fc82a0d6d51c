"""Tells an archive by its bytes. The modules that unpack one are slow to load, and most runs never need them."""

ZIP_MAGIC = b"PK\x03\x04"
_COMPRESSED = (b"\x1f\x8b", b"\xfd7zXZ\x00", b"BZh9")


def is_archive(data: bytes) -> bool:
    return data.startswith((ZIP_MAGIC, *_COMPRESSED)) or data[257:262] == b"ustar"
