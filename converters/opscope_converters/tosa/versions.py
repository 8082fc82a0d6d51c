"""Which specification a file's version number stands for."""

from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.versions import Version

DRAFT = Version("1.1")
# The release of Arm's tosa-tools whose state of the draft opscope follows.
DRAFT_RELEASE = (2026, 11)


def version_of(major: int, minor: int) -> tuple[Version, tuple[str, ...]]:
    """The version that opscope reads the file as, and a note if that is not the file's own."""
    given = f"{major}.{minor}"
    if major == 0 and 40 <= minor < 90:
        version = "0.40" if minor < 50 else "0.60" if minor < 70 else "0.80"
    elif major == 1 and minor in (0, 1):
        version = given
    else:
        raise Unsupported(f"this is a TOSA {given} file; opscope reads 0.40, 0.60, 0.80, 1.0 and the 1.1 draft")
    return Version(version), () if version == given else (f"This TOSA {given} file is read and run as {version}.",)
