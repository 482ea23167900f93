"""Decide what each column is, and turn it once into compact arrays. Knows nothing of searches."""

from reducta.encoding.columns import Column
from reducta.encoding.encoded import Encoded
from reducta.encoding.encoder import Encoding, encode

__all__ = ["Column", "Encoded", "Encoding", "encode"]
