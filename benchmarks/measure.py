"""What the benchmarks share: the data folder, and timing with peak memory."""

import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

WORK = Path(os.environ.get("RUMORFIELD_WORK", Path(__file__).parent.parent / "build" / "benchmarks"))
ARCHIVES = {name: f"twitter15-16.tar.xz/{name}" for name in ("twitter15", "twitter16")}
ARCHIVES |= {f"{name}-words": f"twitter15-16-words.tar.xz/{name}-words" for name in ARCHIVES}
COMMAND = [sys.executable, "-m", "rumorfield"]


def data(name):
    if "RUMORFIELD_DATA" not in os.environ:
        sys.exit("Set RUMORFIELD_DATA to the folder of public corpora.")
    return Path(os.environ["RUMORFIELD_DATA"]) / name


def unpacked(name):
    folder = WORK / name
    if not folder.exists():
        with tarfile.open(data(f"{name}.tar.xz")) as archive:
            archive.extractall(folder, filter="data")
    return folder


def as_parquet(name):
    path = WORK / f"{name}.parquet"
    if not path.exists():
        run(*COMMAND, "convert", data(ARCHIVES.get(name, f"{name}.tar.xz")), "--out", path)
    return path


def trained(corpus, model):
    folder = WORK / f"{corpus}.{model}"
    if not folder.exists():
        run(*COMMAND, "train", as_parquet(corpus), "--model", model, "--out", folder)
    return folder


def run(*command):
    """Wall seconds and peak GB of a whole process."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            errors.seek(0)
            sys.exit(errors.read().decode())
    return seconds, usage.ru_maxrss / 1e6


def side_by_side(jobs, repeats=5):
    """Each job's median seconds. The jobs take turns, after one round to warm up."""
    seconds = {name: [] for name in jobs}
    for _ in range(repeats + 1):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}
