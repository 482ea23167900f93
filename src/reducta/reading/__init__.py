"""Files and frames in, a `Source` out; and frames back to files. Knows nothing of rough sets."""

from reducta.reading.files import read_source
from reducta.reading.memory import as_source
from reducta.reading.options import ReadOptions
from reducta.reading.source import Source
from reducta.reading.writing import atomic_path, check_output, write_frame

__all__ = ["ReadOptions", "Source", "as_source", "atomic_path", "check_output", "read_source", "write_frame"]
