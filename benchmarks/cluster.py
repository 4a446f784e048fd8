"""What a cluster costs for each task, and the memory that a large Parquet file takes."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np

import whyso
from whyso.runtime.running import Run


@contextmanager
def local_cluster(workers=2):
    """A client of worker processes, with nothing that listens beyond 127.0.0.1 and no dashboard."""
    from distributed import Client, LocalCluster

    with (
        patch.dict(os.environ),  # Dask sets variables for its workers here
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # of its health page, which is always on
            silence_logs=50,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def _costs(client, job):
    """Seconds of CPU on the caller and its scheduler, of CPU on the workers, and on the clock."""
    on_workers = sum(client.run(time.process_time).values())
    here, clock = time.process_time(), time.perf_counter()
    job()
    here, clock = time.process_time() - here, time.perf_counter() - clock
    return np.array([here, sum(client.run(time.process_time).values()) - on_workers, clock])


def cluster(_):
    table = np.random.default_rng(0).normal(size=12_500_000)
    data = whyso.simulate(nodes=30, rows=5_000, seed=0)[0]
    pairs = [(x, x**2 + y) for x, y in np.random.default_rng(0).normal(size=(512, 2, 500))]
    with local_cluster() as client:

        def spread(work, items):
            with Run(cluster=client) as run:
                run.spread(work, range(items))

        print("| Milliseconds | Caller and scheduler, CPU | Workers, CPU | Clock |\n|---|---|---|---|")
        for name, job, count in (
            ("A call of two empty tasks", lambda: spread(lambda *_: 0, 2), 1),
            ("Each of 200 empty tasks", lambda: spread(lambda *_: 0, 200 * 32), 200),
            ("A call that sends 100 MB", lambda: spread(lambda at, *_: table[at], 2), 1),
        ):
            costs = np.median([_costs(client, job) for _ in range(3)], axis=0) * 1000 / count
            print(f"| {name} | {' | '.join(f'{cost:.1f}' for cost in costs)} |")

        print("\n| CPU seconds | One machine | Caller and scheduler | Workers |\n|---|---|---|---|")
        for name, job in (
            ("discover, 30 columns, 5,000 rows", lambda on: whyso.discover(data, jobs=1, cluster=on)),
            ("directions, 512 pairs of 500 rows", lambda on: whyso.directions(pairs, jobs=1, cluster=on)),
        ):
            job(client)
            alone, shared = (_costs(client, lambda job=job, on=on: job(on)) for on in (None, client))
            print(f"| {name} | {alone[0]:.2f} | {shared[0]:.2f} | {shared[1]:.2f} |")


_DISCOVER = """
import re, sys, time, whyso
found = whyso.discover(sys.argv[1], method=sys.argv[2], jobs=1)
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
truth = whyso.Graph(" -> ".join(f"x{at}" for at in range(20)))
links = [{frozenset((e.source, e.target)) for e in graph.edges} for graph in (found.graph, truth)]
wrong = len(links[0] ^ links[1])
print(f"| {sys.argv[2]} | {found.rows:,} | {peak:.0f} | {time.process_time():.1f} | {wrong} |")
"""


def large_file(_):
    """A chain of 20 columns, in 6.25 million rows. The peak is read from Linux's /proc."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    rng, schema = np.random.default_rng(0), pa.schema({f"x{at}": pa.float64() for at in range(20)})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.parquet"
        with pq.ParquetWriter(path, schema) as writer:
            for _ in range(5):
                values = rng.normal(size=(20, 1_250_000))
                for at in range(1, 20):
                    values[at] += 0.6 * values[at - 1]
                writer.write_table(pa.table(list(values), schema=schema), row_group_size=1_250_000)
        print(f"{path.stat().st_size / 1e9:.2f} GB\n")
        print(
            "| Method | Rows read | Peak MB | CPU seconds | Wrong links |\n|---|---|---|---|---|", flush=True
        )
        for method in ("auto", "ges"):
            subprocess.run([sys.executable, "-c", _DISCOVER, path, method], check=True)


TABLES = {"cluster": cluster, "large-file": large_file}
