"""`--config`, for every command that takes the shared options."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from boxcull.cli.notes import note


def with_settings(command: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """The command's keyword arguments, with those of the settings file in place of `config`."""
    if arguments.get("config") is None:
        return arguments
    from boxcull.formats.settings import overridden, read_settings
    from boxcull.formats.writing import check_outputs

    given = dict(arguments)
    path = given.pop("config")
    saved = read_settings(path)
    if given.get("output") and Path(given["output"]).is_file():
        check_outputs([Path(given["output"])], [path])
    parameters = inspect.signature(command).parameters
    [flags] = get_args(parameters["options"].annotation)
    # One file serves several commands, and not all of them run a model.
    unused = [name for name in saved if name not in (*parameters, *flags.__annotations__)]
    if unused:
        note(f"This command has no use for {', '.join(unused)} in {path}.")
    return overridden({name: saved[name] for name in saved if name not in unused}, given)
