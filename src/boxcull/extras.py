"""The message for a missing optional dependency."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def requires(extra: str) -> Iterator[None]:
    """Wrap the imports of an extra, so that a missing one says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs the module {error.name!r}: in boxcull's source folder, "
            f'run pip install ".[{extra}]"',
            name=error.name,
        ) from None
