"""The message for a missing optional dependency."""

import contextlib
from collections.abc import Iterator

# Installing these beside opencv-python or onnxruntime-gpu, which give the same module, breaks both.
_TWINS = {"opencv-python-headless": "cv2", "onnxruntime": "onnxruntime"}


@contextlib.contextmanager
def requires(extra: str) -> Iterator[None]:
    """Wrap the imports of an extra, so that a missing one says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        cure = _cure(extra, error.name)
        raise ModuleNotFoundError(
            f"this needs the module {error.name!r}, from the {extra} extra: {cure}", name=error.name
        ) from None


def _cure(extra: str, missing: str | None) -> str:
    """Name the extra's packages, which works whether boxcull came from a folder, wheel or URL."""
    from importlib import metadata, util

    present = tuple(
        package
        for package, module in _TWINS.items()
        if module != missing and util.find_spec(module)
    )
    packages = [
        f'"{requirement.partition(";")[0]}"'
        for installed in metadata.distributions(name="boxcull")
        for requirement in installed.requires or ()
        if requirement.endswith(f"extra == '{extra}'") and not requirement.startswith(present)
    ]
    if not packages:
        return f'in boxcull\'s source folder, run pip install ".[{extra}]"'
    return f"run pip install {' '.join(dict.fromkeys(packages))}"
