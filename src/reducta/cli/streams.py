"""Standard output and error that may be full, closed, or in an encoding that lacks a character."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any

from reducta.errors import ReductaError


class _Stream:
    """Stands in for a stream. Results must arrive, so losing them is an error; losing a notice is not."""

    def __init__(self, stream: Any, results: bool) -> None:
        self._stream, self._results = stream, results
        self.escaped = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def isatty(self) -> bool:
        return bool(self._stream and self._stream.isatty())

    def write(self, text: str) -> int:
        with self._guard():
            if self._stream is None:
                raise OSError(errno.EBADF, "It is closed")
            try:
                self._stream.write(text)
            except UnicodeEncodeError:
                self.escaped = True
                self._stream.write(text.encode(self.encoding, "backslashreplace").decode(self.encoding))
        return len(text)

    def flush(self) -> None:
        with self._guard():
            if self._stream:
                self._stream.flush()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with suppress(OSError, AttributeError), open(os.devnull, "w") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())  # or Python would try again as it exits
            if self._results:
                raise ReductaError(f"Could not write to standard output: {error.strerror}.") from None


@contextmanager
def guarded_streams() -> Iterator[None]:
    output = _Stream(sys.stdout, results=True)
    with redirect_stdout(output), redirect_stderr(_Stream(sys.stderr, results=False)):
        yield
        if output.escaped:
            print(
                f"Characters that {output.encoding} lacks are written as escapes. "
                "Set PYTHONIOENCODING=utf-8 to get them as they are.",
                file=sys.stderr,
            )
