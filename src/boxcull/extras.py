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
            f"this needs the module {error.name!r}, from the {extra} extra: {_cure(extra)}",
            name=error.name,
        ) from None


def _cure(extra: str) -> str:
    """Name the extra's packages, which works whether boxcull came from a folder, wheel or URL."""
    from importlib import metadata

    packages = [
        f'"{requirement.partition(";")[0]}"'
        for installed in metadata.distributions(name="boxcull")
        for requirement in installed.requires or ()
        if requirement.endswith(f"extra == '{extra}'")
    ]
    if not packages:
        return f'in boxcull\'s source folder, run pip install ".[{extra}]"'
    return f"run pip install {' '.join(dict.fromkeys(packages))}"
