"""A real cluster: a scheduler and two workers, each a process with a loopback address of its own.

Every process is given its host, or Dask probes a public address to find one. The workers spill by the sizes
of their results alone, and not by their resident memory, so that nothing depends on timing.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import zipflow

pytest.importorskip("distributed")

import cloudpickle
import dask
import dask.dataframe as dd
import pandas as pd
import zipflow.dask
from distributed import Client, futures_of, get_worker, wait
from pandas.testing import assert_frame_equal

HOSTS = {"first": "127.0.0.2", "second": "127.0.0.3"}
MEMORY_LIMIT = 16 << 20
PARTITIONS = 24
ROWS = 80_000
NUMBER_BYTES = ROWS * 4 * 8  # Of a partition, which also has text.
PATIENCE = 300  # Seconds: it only ends a hang.
SETTINGS = {
    "DASK_DISTRIBUTED__WORKER__MEMORY__SPILL": "False",
    "DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE": "False",
    "DASK_DISTRIBUTED__WORKER__MEMORY__SPILL_COMPRESSION": "False",
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING": "False",
    "DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__START": "False",
    "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": f"{PATIENCE}s",
}
OUR_MAGIC = b"\x89ZF"


def sales(number):
    random = np.random.default_rng(number)
    rows = np.arange(number * ROWS, (number + 1) * ROWS)
    columns = {
        "when": pd.to_datetime(rows, unit="s", utc=True),
        "shop": random.integers(0, 100, ROWS),
        "count": random.integers(0, 10, ROWS),
        "note": pd.array(["new", "paid", "sent"], "string").take(random.integers(0, 3, ROWS)),
    }
    return pd.DataFrame(columns, index=rows)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextlib.contextmanager
def start_cluster(folder):
    processes = {}

    def start(name, role, host, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--host", host, *arguments]
        command += ["--scheduler-file", folder / "scheduler.json"]
        command += ["--no-dashboard", "--dashboard-address", f"{host}:0"]
        path = os.pathsep.join(filter(None, sys.path))
        environment = {**os.environ, **SETTINGS, "PYTHONPATH": path}
        processes[name] = subprocess.Popen(command, cwd=folder, env=environment)

    def started(condition):
        assert all(process.poll() is None for process in processes.values())
        return condition

    cloudpickle.register_pickle_by_value(sys.modules[__name__])  # So that only our code imports zipflow.
    try:
        start("scheduler", "scheduler", "127.0.0.1", "--port", "0")
        for name, host in HOSTS.items():
            limits = ["--nthreads", "1", "--memory-limit", str(MEMORY_LIMIT)]
            start(name, "worker", host, "--name", name, "--no-nanny", "--local-directory", folder, *limits)
        wait_until(lambda: started((folder / "scheduler.json").exists()))
        with Client(scheduler_file=str(folder / "scheduler.json"), timeout=PATIENCE) as client:
            wait_until(lambda: started(len(client.nthreads()) == len(HOSTS)))
            client.processes = processes
            yield client
    finally:
        cloudpickle.unregister_pickle_by_value(sys.modules[__name__])
        for process in processes.values():
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with start_cluster(tmp_path_factory.mktemp("cluster")) as client:
        yield client


@pytest.fixture
def fresh_cluster(tmp_path):
    with start_cluster(tmp_path) as client:
        yield client


@pytest.fixture(scope="module")
def expected():
    return pd.concat(map(sales, range(PARTITIONS)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("sales")
    with dask.config.set(scheduler="sync"):
        zipflow.dask.pack([dask.delayed(sales)(number) for number in range(PARTITIONS)], path)
    return path


def compressed_bytes(client):
    """What the codec took and gave on all workers, by Dask's own metrics."""

    def count(dask_worker):
        totals = dask_worker.digests_total.items()
        labels = [("zipflow-in", "bytes"), ("zipflow-out", "bytes")]
        return [sum(value for key, value in totals if key[-2:] == label) for label in labels]

    return np.sum(list(client.run(count).values()), axis=0)


def gather(client, frame):
    """`compute` would join the partitions on a worker, where they do not fit."""
    return pd.concat(client.gather(client.compute(frame.to_delayed())))


def assert_spilled_compressed(client, collection):
    def read_spill(dask_worker, name):
        return [file.read_bytes() for file in Path(dask_worker.local_directory).glob(f"storage/*{name}*")]

    futures = futures_of(collection)
    wait(futures)
    name, _ = futures[0].key
    files = [file for each in client.run(read_spill, name=name).values() for file in each]
    assert len(files) > PARTITIONS / 2
    assert all(OUR_MAGIC in file and len(file) < NUMBER_BYTES / 4 for file in files)


def move(client, function, *arguments):
    """Makes a value on one worker, and gives its future on the other."""
    made = client.submit(function, *arguments, workers="first", pure=False)
    return client.submit(lambda value: value, made, workers="second", pure=False)


def test_batches_move_between_workers_that_never_imported_zipflow(fresh_cluster, folder):
    client = fresh_cluster
    assert not any(client.run(lambda: "zipflow" in sys.modules).values())

    def load(path):
        import zipflow

        return zipflow.open(path).load(device="cpu")

    batch = move(client, load, str(folder / "part-00000.zf"))
    assert pa.table(batch.result())["shop"].to_pylist() == sales(0)["shop"].tolist()
    assert client.nbytes([batch.key], summary=False)[batch.key] >= NUMBER_BYTES


def test_a_worker_dies_midway_through_more_data_than_fits(fresh_cluster, folder, expected, tmp_path):
    client = fresh_cluster
    client.register_plugin(zipflow.dask.Compression())
    assert expected.memory_usage().sum() > 2 * len(HOSTS) * MEMORY_LIMIT
    frame = zipflow.dask.read(folder).persist()
    assert_spilled_compressed(client, frame)

    output = tmp_path / "output"

    def double_or_die(partition):
        if get_worker().name == "second":
            wait_until(lambda: any(output.glob(".*/*")))  # The other worker has packed a part.
            os.kill(os.getpid(), signal.SIGKILL)
        return partition.assign(count=partition["count"] * 2)

    parts = zipflow.dask.pack(frame.map_partitions(double_or_die, meta=frame), output)
    assert client.processes["second"].wait(PATIENCE) == -signal.SIGKILL
    assert sorted(output.iterdir()) == [output / "_zipflow.json", *parts]
    assert len(parts) == PARTITIONS
    doubled = expected.assign(count=expected["count"] * 2)
    assert_frame_equal(gather(client, zipflow.dask.read(output)), doubled)


def test_frames_cross_compressed_only_while_the_plugin_says_so(cluster):
    def crossing():
        before = compressed_bytes(cluster)
        frame = move(cluster, sales, 0)
        assert cluster.submit(lambda value: value.equals(sales(0)), frame, workers="second").result()
        return compressed_bytes(cluster) - before

    cluster.register_plugin(zipflow.dask.Compression(spill=False))
    taken, given = crossing()
    assert taken >= sales(0).memory_usage().sum()
    assert 0 < given < taken / 5
    cluster.register_plugin(zipflow.dask.Compression(wire=False, spill=False))
    assert not crossing().any()
    cluster.register_plugin(zipflow.dask.Compression())
    cluster.unregister_worker_plugin(zipflow.dask.Compression.name)
    assert not crossing().any()


def test_a_shuffle_crosses_compressed(cluster, expected):
    cluster.register_plugin(zipflow.dask.Compression(spill=False))
    halves = [cluster.submit(sales, number, workers=name) for number, name in enumerate(HOSTS)]
    frame = dd.from_delayed(halves, meta=expected[:0], verify_meta=False)
    before = compressed_bytes(cluster)
    shuffled = frame.shuffle("shop", shuffle_method="tasks").persist()
    wait(shuffled)
    assert (compressed_bytes(cluster) > before).all()
    assert_frame_equal(gather(cluster, shuffled).sort_index(), expected[: 2 * ROWS])


def test_batches_are_decoded_and_spilled_on_the_workers(cluster, folder, expected):
    batches = zipflow.dask.read_batches(folder, device="cpu").persist()
    assert_spilled_compressed(cluster, batches)
    total = batches.map(lambda batch: int(np.sum(pa.table(batch)["count"].to_numpy()))).sum()
    assert total.compute() == expected["count"].sum()


def test_a_workers_error_reaches_the_client(cluster, folder, tmp_path):
    damaged = bytearray((folder / "part-00000.zf").read_bytes())
    damaged[len(damaged) // 2] ^= 1
    (tmp_path / "damaged.zf").write_bytes(damaged)
    frame = zipflow.dask.read(tmp_path)
    with pytest.raises(zipflow.CorruptError, match=r"damaged\.zf"):
        frame.compute()
