"""What one run was asked for."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np


class UnavailableError(Exception):
    """A row cannot run here. The message says what it needs."""


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    quick: bool = False
    cache: Path = Path("out/recordings")

    @property
    def seconds(self) -> float:
        """How long to go on repeating one measurement."""
        return 0.7 if self.quick else 2.5

    def rng(self) -> np.random.Generator:
        """A fresh generator, so that a row's inputs do not depend on the rows before it."""
        return np.random.default_rng(self.seed)
