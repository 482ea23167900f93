"""Files and frames in, a `Source` out; and frames back to files. Knows nothing of rough sets."""

from reducta.reading.files import read_source
from reducta.reading.locations import list_files
from reducta.reading.memory import as_source
from reducta.reading.options import ReadOptions
from reducta.reading.shards import Survey, agree, conform, read_shard, survey
from reducta.reading.source import Source
from reducta.reading.streaming import scan_source
from reducta.reading.writing import atomic_path, check_output, write_frame

__all__ = [
    "ReadOptions",
    "Source",
    "Survey",
    "agree",
    "as_source",
    "atomic_path",
    "check_output",
    "conform",
    "list_files",
    "read_shard",
    "read_source",
    "scan_source",
    "survey",
    "write_frame",
]
