"""Where compiled kernels are kept. This does not import Numba, so a command can look before it starts.

A kernel can take in a constant or a function from any module, so each state of the whole source has its own folder.
"""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def _fingerprint() -> str:
    """A digest of every module's name and text. It is empty if they are not plain files, as in a zip archive."""
    digest = hashlib.sha256()
    modules = sorted(file.relative_to(_PACKAGE).as_posix() for file in _PACKAGE.rglob("*.py"))
    for module in modules:
        with suppress(OSError):  # an editor's lock is a link to nothing
            digest.update(b"%s\0%s\0" % (module.encode(), (_PACKAGE / module).read_bytes().replace(b"\r\n", b"\n")))
    return digest.hexdigest()[:16] if modules else ""


FINGERPRINT = _fingerprint()


def cache_folders() -> list[Path]:
    """Kernels are looked for in each, and saved in the first that can be written."""
    installation = f"reducta-{hashlib.sha256(bytes(_PACKAGE)).hexdigest()[:16]}"
    personal = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")  # noqa: PTH111
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    homes = [Path(chosen, installation)] if chosen else [_PACKAGE / "__pycache__/kernels", Path(personal, installation)]
    return [home / FINGERPRINT for home in homes if FINGERPRINT]


def writable_folder() -> Path | None:
    """Make the folder to save in, and remove this installation's outdated ones.

    There is none if the source has changed under this process, which may then hold modules of both states.
    """
    for folder in cache_folders() if _fingerprint() == FINGERPRINT else ():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                for outdated in set(folder.parent.iterdir()) - {folder}:
                    shutil.rmtree(outdated, ignore_errors=True)
                return folder
    return None


def holds_kernels_of(package: str) -> bool:
    for folder in cache_folders():
        with suppress(OSError):
            if any(name.startswith(f"reducta.{package}.") for name in os.listdir(folder)):  # noqa: PTH208
                return True
    return False
