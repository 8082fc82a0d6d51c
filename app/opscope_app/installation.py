"""Where the files that are no modules lie: in the wheel, or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent.parent

SAMPLES = _ROOT / "samples"
APP_SCRIPT = _ROOT / "app" / "streamlit_app.py"
_ASSETS = _PACKAGE / "assets"


def asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")
