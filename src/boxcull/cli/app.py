"""The table of commands."""

from collections.abc import Sequence

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter, UnusedCliTokensError

from boxcull import __version__
from boxcull.cli.bench import bench
from boxcull.cli.config import with_settings
from boxcull.cli.detect import detect
from boxcull.cli.embed import embed
from boxcull.cli.evaluate import evaluate
from boxcull.cli.failures import UsageError
from boxcull.cli.inspect import inspect
from boxcull.cli.nms import nms
from boxcull.cli.notes import announcing_compilation
from boxcull.cli.postprocess import postprocess
from boxcull.cli.tune import tune

COMMANDS = (detect, inspect, postprocess, nms, evaluate, tune, bench, embed)
_STANDARD_OUTPUT = ("/dev/stdout", "/dev/fd/1")

app = App(
    name="boxcull",
    help="Turn an object detector's raw output into final detections.",
    help_format="plaintext",
    version=__version__,
    default_parameter=Parameter(negative_iterable=(), negative_none=()),
)
for _command in COMMANDS:
    app.command(_command)


def dispatch(arguments: Sequence[str] | None) -> int:
    """Parse the arguments and run the command. One that returns nothing has succeeded."""
    try:
        command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        name = " ".join(["boxcull", *(error.command_chain or ())])
        raise UsageError(f"{_explain(error)} (see '{name} --help')") from None
    if command not in COMMANDS:  # --help and --version
        command(*bound.args, **bound.kwargs)
        return 0
    with announcing_compilation():
        # `tune` starts from a file's settings but fixes those of flags, so it keeps them apart.
        given = bound.kwargs if command is tune else with_settings(command, bound.kwargs)
        if given.get("output") in _STANDARD_OUTPUT:
            given["output"] = "-"
        return int(command(*bound.args, **given) or 0)


def _explain(error: CycloptsError) -> str:
    if isinstance(error, UnusedCliTokensError) and error.unused_tokens:
        return (
            f"{error.unused_tokens[0]!r} belongs to no flag: join a list with commas, quote a "
            "value that has spaces, and keep the files together or put a flag before each"
        )
    if isinstance(error, MissingArgumentError) and error.argument and not error.keyword:
        return f"{error.argument.name} is required"
    return str(error).rstrip()
