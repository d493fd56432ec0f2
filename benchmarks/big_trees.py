"""MHGAT on one very large star, chain and comb: seconds and extra memory to score it."""

import resource
import subprocess
import sys
import time

import numpy as np
import polars as pl
from measure import WORK

import rumorfield as rf
from rumorfield.corpus.simulate import simulate

SHAPES = {"star": lambda row: 0 * row, "chain": lambda row: row - 1, "comb": lambda row: (row - 1) // 2 * 2}


def score(shape, size):
    detector, small = rf.load(WORK / "tree-model"), simulate(20)
    detector.predict(small)
    rows = np.arange(size)
    posts = {"post_id": rows, "parent_id": np.maximum(SHAPES[shape](rows), 0), "delay_seconds": rows}
    corpus = rf.read(pl.DataFrame(posts).with_columns(conversation_id=0, text=small.sources["text"].gather(rows % 20)))
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    detector.predict(corpus)
    seconds = time.perf_counter() - start
    extra = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e3
    print(f"{shape} {size:,} posts: {seconds:.2f} s, +{extra:.0f} MB")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        score(sys.argv[1], int(sys.argv[2]))
    else:
        rf.train(simulate(100), "mhgat", epochs=1).save(WORK / "tree-model")
        for name in SHAPES:
            for posts in (10_000, 100_000, 1_000_000):
                subprocess.run([sys.executable, __file__, name, str(posts)], check=True)
