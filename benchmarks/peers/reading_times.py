"""Seconds from each file to a `Table`, with whichever Reducta is on the path."""

import json
import sys

import reducta
from benchmarks.harness import best_time

print(json.dumps([best_time(lambda path=path: reducta.read(path)) for path in sys.argv[1:]]))
