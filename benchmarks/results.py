"""Measurements with their targets, and the file in which runs add them up."""

import json
import os
import platform
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path

DEFAULT_PATH = Path("out/benchmarks.json")
_PACKAGES = (
    "boxcull numpy numba ensemble-boxes lsnms onnxruntime opencv-python-headless powerboxes sahi "
    "supervision torch torchvision ultralytics"
)


@dataclass(frozen=True)
class Figure:
    """A measured value and its targets: floors, or ceilings if `at_most`."""

    value: float
    must: float | None = None
    goal: float | None = None
    at_most: bool = False
    unit: str = "x"
    against: str = ""

    @property
    def verdict(self) -> str:
        def meets(target: float | None) -> bool:
            if target is None:
                return False
            return self.value <= target if self.at_most else self.value >= target

        if self.must is not None and not meets(self.must):
            return "MISSED"
        if meets(self.goal):
            return "goal met"
        if self.must is not None:
            return "must met"
        return "" if self.goal is None else "short of goal"


@dataclass(frozen=True)
class Result:
    """One row's figures, and the seconds a call from which they were worked out."""

    figures: list[Figure]
    seconds: dict[str, float]
    notes: list[str] = field(default_factory=list)


def load(path: Path) -> dict[str, tuple[Result, dict]]:
    """Each row's latest result, with the conditions under which it was measured."""
    results = {}
    for name, saved in _read(path).items():
        figures = [Figure(**figure) for figure in saved["figures"]]
        results[name] = Result(figures, saved["seconds"], saved["notes"]), saved["conditions"]
    return results


def save(path: Path, name: str, result: Result, conditions: dict) -> None:
    _write(path, _read(path) | {name: asdict(result) | {"conditions": conditions}})


def forget(path: Path, name: str) -> None:
    _write(path, {other: saved for other, saved in _read(path).items() if other != name})


def _write(path: Path, rows: dict) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".part")
    partial.write_text(json.dumps(rows, indent=1), encoding="utf-8")
    partial.replace(path)


def _read(path: Path) -> dict:
    return json.loads(path.read_bytes()) if path.exists() else {}


def describe_machine() -> dict[str, str]:
    from llvmlite import binding

    features = binding.get_host_cpu_features()
    vectors = {"avx512f": "AVX-512", "avx2": "AVX2", "neon": "NEON"}
    processor = platform.processor()
    if (details := Path("/proc/cpuinfo")).exists():
        models = (line for line in details.read_text().splitlines() if "model name" in line)
        processor = next(models, processor).split(": ")[-1]
    hardware = [
        f"{processor} ({binding.get_host_cpu_name()})",
        *[name for flag, name in vectors.items() if features.get(flag)][:1],
        f"{os.cpu_count()} cores",
        platform.system(),
    ]
    versions = [f"Python {platform.python_version()}"]
    for name in _PACKAGES.split():
        versions += [f"{name} {found.version}" for found in metadata.distributions(name=name)][:1]
    return {"hardware": ", ".join(hardware), "versions": ", ".join(versions)}
