"""Random numbers that depend only on the seed, the model and the data set's index."""

from dataclasses import dataclass
from enum import IntEnum
from zlib import crc32

import numpy as np

OBSERVED = 0  # the observed data's index; replicates count from 1


class Purpose(IntEnum):
    """Each use has its own stream, so switching one check off cannot change another."""

    REPLICATE = 0
    CONDITIONAL = 1
    JITTER = 2
    CALIBRATION = 3
    OWN_FIT = 4


@dataclass(frozen=True)
class Streams:
    seed: int
    model: str

    def generator(self, purpose: Purpose, index: int) -> np.random.Generator:
        # As NumPy would split the numbers into words, which takes it longer than the seeding.
        high, low = divmod(self.seed, 2**32)
        words = [crc32(self.model.encode()), purpose, index, low, *([high] if high else [])]
        return np.random.Generator(np.random.PCG64(np.array(words, np.uint32)))
