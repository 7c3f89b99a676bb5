"""The limits that a search keeps to."""

import math
import time
from dataclasses import dataclass, field


@dataclass
class Budget:
    columns: int
    portable: str | None = None
    seconds: float = math.inf
    # What the last confirmation took, as the best guess at the next.
    confirmation: float = 0.0
    # The time to leave for the final fit, in confirmations.
    reserve: float = 0.5
    started: float = field(default_factory=time.monotonic)

    def allows(self, confirmations: float = 1.0) -> bool:
        return time.monotonic() - self.started + (confirmations + self.reserve) * self.confirmation < self.seconds
