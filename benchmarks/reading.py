"""Reading, repair included, beside the barest way to parse the same files."""

import orjson
from measure import side_by_side, unpacked

import rumorfield as rf


def report(title, jobs):
    seconds = side_by_side(jobs)
    bare, ours = seconds.values()
    print(f"{title}: " + ", ".join(f"{name} {value:.2f} s" for name, value in seconds.items()), f"({ours / bare:.2f}x)")


def parse_only(folder):
    for path in folder.rglob("*.json"):
        orjson.loads(path.read_bytes())


if __name__ == "__main__":
    weibo = unpacked("weibo")
    report("Weibo, unpacked", {"orjson.loads": lambda: parse_only(weibo), "rf.read": lambda: rf.read(weibo)})
