"""From a method to its loop, which is imported on first use: most processes need only a scan."""

import functools
import pkgutil
from typing import Any

from boxcull.arrays import Floats, Indices
from boxcull.suppression.methods import Decaying, SoftNMS
from boxcull.suppression.pool import Pool, require_not_negative


@functools.cache
def _loop(name: str) -> Any:
    return pkgutil.resolve_name(f"boxcull.suppression.{name}:{name}")


def decay(method: Decaying, pool: Pool, score_floors: Any, limit: int) -> tuple[Indices, Floats]:
    """Rows and their lowered scores, best first. The floor is one float, or one for each row."""
    require_not_negative(pool.scores, type(method).__name__, pool.rows)
    loop = _loop("soft" if isinstance(method, SoftNMS) else "matrix")
    return loop(pool, method.steepness, score_floors, limit)  # type: ignore[no-any-return]


def merge(pool: Pool) -> tuple[Indices, Indices]:
    """The survivors, and for each row the one that it is merged into, or -1."""
    from boxcull.suppression.claiming import claim

    require_not_negative(pool.scores, "merging", pool.rows)
    return claim(pool)
