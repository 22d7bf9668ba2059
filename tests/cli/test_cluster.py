import os
import signal
import socket
import time
from pathlib import Path

import onnx
import pytest
from PIL import Image

import boxcull
from tests.detector.test_detector import BLUE, GREEN, RED, colour_model

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Two workers, in a working folder from which no test's relative paths lead anywhere."""
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("workers")),
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def cluster(client):
    from boxcull.batch.cluster import Cluster

    with Cluster(boxcull.Detector(colour_model()), client.scheduler.address) as cluster:
        yield cluster


@pytest.mark.parametrize(
    "job", ["in --conf 0.1", "in --tile 64 --flip", "photo.png --tile 256", "in big.tif --tile 99"]
)
def test_results_are_those_of_a_local_run(client, run, photos, job):
    Image.new("RGB", (200, 150)).save("big.tif")
    Path(photos[3]).write_text("no image")
    onnx.save(onnx.load("model.onnx"), "m.onnx", save_as_external_data=True, convert_attribute=True)
    local = run(f"detect {job} -m m.onnx -o - --draw out/")
    pictures = {path: path.read_bytes() for path in Path("out").rglob("*.png")}
    for path in pictures:
        path.unlink()
    assert '"cup"' in local.out
    address = client.scheduler.address
    assert run(f"detect {job} -m m.onnx -o - --draw out/ --scheduler {address}") == local
    assert {path: path.read_bytes() for path in pictures} == pictures


def test_explanations_come_back_from_workers(client, run):
    line = "detect photo.png -m model.onnx --explain"
    run(f"{line} here.png")
    assert run(f"{line} there.png --scheduler {client.scheduler.address}").status == 0
    assert Path("there.png").read_bytes() == Path("here.png").read_bytes()


@pytest.mark.parametrize("address", ["pigeon://127.0.0.1:1", "127.0.0.1", "127.0.0.1:port"])
def test_a_mistyped_address_gets_one_line(run, address):
    assert "write it as" in run(f"detect photo.png -m model.onnx --scheduler {address}").error


def test_an_absent_scheduler_gets_one_line(run):
    import dask

    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        outcome = run(f"detect photo.png -m model.onnx --scheduler {address}")
    assert "no Dask scheduler answers" in outcome.error


def test_each_worker_loads_the_model_once_and_forgets_it(client, cluster):
    def where(detector, _):
        time.sleep(0.02)
        return os.getpid(), vars(detector).setdefault("stamp", time.time())

    def models(dask_worker):
        return [name for name in dask_worker.plugins if name.startswith("boxcull")]

    places = set(cluster.map(where, range(30)))
    assert len(places) == len(dict(places)) == 2
    cluster.__exit__()
    deadline = time.monotonic() + 20
    while any(client.run(models).values()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_killed_worker_loses_nothing(client, cluster):
    victim = next(iter(client.run(os.getpid).values()))

    def images():
        for number in range(20):
            if number == 5:
                os.kill(victim, signal.SIGKILL)
            yield from (RED, GREEN, BLUE)

    assert [found.labels[0] for found in cluster.stream(images())] == ["red", "green", "blue"] * 20
    client.wait_for_workers(2, timeout=60)
    assert victim not in client.run(os.getpid).values()
