"""Files and frames in, a `Source` out; and frames back to files. Knows nothing of rough sets."""

from reducta.io.codes import with_codes
from reducta.io.files import read_source
from reducta.io.locations import list_files
from reducta.io.memory import as_source
from reducta.io.options import ReadOptions
from reducta.io.outputs import atomic_path, check_output
from reducta.io.recipe import Recipe
from reducta.io.rereading import with_recipe
from reducta.io.shards import Survey, agree, conform, read_shard, survey
from reducta.io.source import Source
from reducta.io.streaming import scan_source
from reducta.io.writing import write_frame

__all__ = [
    "ReadOptions",
    "Recipe",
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
    "with_codes",
    "with_recipe",
    "write_frame",
]
