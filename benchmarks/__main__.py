"""Time boxcull beside its peers, one thread each, and check that their results agree."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

# The libraries read these as they load.
for _library in ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON"):
    os.environ[f"{_library}_NUM_THREADS"] = "1"
os.environ["OPENCV_FOR_THREADS_NUM"] = os.environ["BOXCULL_THREADS"] = "1"
# Importing Ultralytics must not look for a network.
os.environ["YOLO_OFFLINE"] = "true"

from benchmarks import results, tables  # noqa: E402
from benchmarks.agreement import DisagreementError  # noqa: E402
from benchmarks.rows import ROWS, SECTIONS, Row  # noqa: E402
from benchmarks.settings import Settings, UnavailableError  # noqa: E402


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="rows or sections to run (default: all)")
    add("--list", action="store_true", help="name the rows, and run none")
    add("--quick", action="store_true", help="time briefly, and grow only to 1,000,000 boxes")
    add("--seed", type=int, default=0, help="for the synthetic inputs (default: %(default)s)")
    add(
        "--results",
        type=Path,
        default=results.DEFAULT_PATH,
        help="the JSON file in which runs add up (default: %(default)s)",
    )
    add(
        "--cache",
        type=Path,
        default=os.environ.get("BOXCULL_BENCH_CACHE", Settings.cache),
        help="the folder for recorded model outputs (default: $BOXCULL_BENCH_CACHE or %(default)s)",
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in ROWS | SECTIONS]:
        parser.error(f"no row or section is called {unknown[0]!r}: --list names them")
    return arguments


def show(row: Row, result: results.Result) -> None:
    for line in tables.lines(row, result):
        cells = [f"{heading}: {cell}" for heading, cell in list(line.items())[1:] if cell]
        print("  " + " | ".join(cells))
    for line in tables.details(row, result):
        print("    " + " | ".join(cell for cell in list(line.values())[1:] if cell))


def main() -> int:
    arguments = parse_arguments()
    names = arguments.names or SECTIONS
    chosen = {row.name: row for name in names for row in SECTIONS.get(name) or [ROWS[name]]}
    if arguments.list:
        for section, rows in SECTIONS.items():
            for row in (row for row in rows if row.name in chosen):
                print(f"{section:11}{row.name:22}{row.title}")
        return 0
    settings = Settings(arguments.seed, arguments.quick, arguments.cache)
    conditions = results.describe_machine() | {"seed": settings.seed, "quick": settings.quick}
    outcomes: dict[str, list[str]] = {"Missed a Must": [], "Skipped": [], "Failed": []}
    for name, row in chosen.items():
        print(f"{name}: {row.title}", flush=True)
        try:
            result = row.measure(settings)
        except UnavailableError as error:
            print(f"  skipped: {error}")
            outcomes["Skipped"].append(name)
        except (DisagreementError, subprocess.CalledProcessError) as error:
            print(f"  FAILED: {error}")
            results.forget(arguments.results, name)
            outcomes["Failed"].append(name)
        except ModuleNotFoundError as error:
            sys.exit(f"{error}: install the peers as docs/performance.md shows")
        else:
            show(row, result)
            results.save(arguments.results, name, result, conditions)
            if any(figure.verdict == "MISSED" for figure in result.figures):
                outcomes["Missed a Must"].append(name)
    for outcome, rows in outcomes.items():
        if rows:
            print(f"{outcome}: {' '.join(rows)}")
    return 1 if outcomes["Failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
