"""Where compiled kernels are kept. This does not import Numba, so a command can look before it starts."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def cache_folders() -> tuple[Path, ...]:
    """Kernels are looked for in each, and saved in the first that can be written."""
    installation = f"reducta-{hashlib.sha256(bytes(_PACKAGE)).hexdigest()[:16]}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return (Path(chosen, installation),)
    personal = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return _PACKAGE / "__pycache__/kernels", Path(personal, installation)


def writable_folder() -> Path | None:
    for folder in cache_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


def holds_kernels_of(package: str) -> bool:
    for folder in cache_folders():
        with suppress(OSError):
            if any(name.startswith(f"reducta.{package}.") for name in os.listdir(folder)):  # noqa: PTH208
                return True
    return False
