"""Reading, repair included, beside the barest way to parse the same files.

Usage: reading.py [csv] [weibo]
"""

import sys

import orjson
import polars as pl
from measure import WORK, side_by_side, unpacked

import rumorfield as rf
from rumorfield.corpus.simulate import simulate


def report(title, jobs):
    seconds = side_by_side(jobs)
    bare, ours = seconds.values()
    print(f"{title}: " + ", ".join(f"{name} {value:.2f} s" for name, value in seconds.items()), f"({ours / bare:.2f}x)")


def parse_only(folder):
    for path in folder.rglob("*.json"):
        orjson.loads(path.read_bytes())


def time_weibo():
    weibo = unpacked("weibo")
    report("Weibo, unpacked", {"orjson.loads": lambda: parse_only(weibo), "rf.read": lambda: rf.read(weibo)})


def time_csv():
    path = WORK / "two-million-posts.csv"
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        columns = ["conversation_id", "post_id", "parent_id", "user_id", "created_at", "text", "label"]
        simulate(70_000).table().select(columns).head(2_000_000).write_csv(path)
    report("CSV, 2 million rows", {"polars.read_csv": lambda: pl.read_csv(path), "rf.read": lambda: rf.read(path)})


if __name__ == "__main__":
    jobs = {"csv": time_csv, "weibo": time_weibo}
    for name in sys.argv[1:] or jobs:
        jobs[name]()
