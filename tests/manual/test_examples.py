import contextlib
import re
import shlex

import pytest

from boxcull.cli.app import COMMANDS, app
from tests.manual.pages import MANUAL, blocks, name_of

PEERS = {"pandas", "supervision", "torch", "torchvision", "ultralytics"}
SCHEDULER = re.compile(r'"tcp://[^"]*"')


def commands(page):
    """The arguments of each line that calls boxcull, up to any pipe."""
    lines = "".join(blocks(page, "sh", "console")).replace("\\\n", " ")
    calls = re.findall(r"^(?:\$ )?boxcull ([^|>\n]*)", lines, re.MULTILINE)
    return [shlex.split(call, comments=True) for call in calls]


@contextlib.contextmanager
def localised(code):
    """The code, with a cluster of this process in place of any that it names."""
    if not SCHEDULER.search(code):
        yield code
        return
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        yield SCHEDULER.sub(repr(cluster.scheduler_address), code)


@pytest.mark.parametrize("page", [page for page in MANUAL if blocks(page, "python")], ids=name_of)
def test_python_blocks_run_in_order(page, names):
    missing = set()
    for block in blocks(page, "python"):
        try:
            with localised(block) as code:
                exec(compile(code, page, "exec"), names)
        except ImportError as error:
            peer = (error.__cause__ or error).name
            if peer not in PEERS:
                raise
            missing.add(peer)
    if missing:
        pytest.skip(f"ran all blocks but those that need {', '.join(sorted(missing))}")


@pytest.mark.parametrize("page", [page for page in MANUAL if commands(page)], ids=name_of)
def test_commands_parse(page, folder):
    for arguments in commands(page):
        assert app.parse_args(arguments, exit_on_error=False)[0] in COMMANDS
