"""Wall seconds and peak GB of whole processes: the commands, the Python API and the desk, at each size.

`fetch` is left out, since its time is the publisher's.
"""

import argparse
import json
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from measure import COMMAND, WORK, Failed, as_parquet, data, desk, run, trained
from simulated import simulated

CORPORA = ("one", "pheme", "weibo", "20m")
MODELS = ("joint", "dmfn", "mhgat", "linear")
SESSIONS = [sys.executable, Path(__file__).with_name("sessions.py")]


def path_of(corpus):
    if corpus != "one":
        return simulated(20) if corpus == "20m" else as_parquet(corpus)
    if not (path := WORK / "one.csv").exists():
        run(*SESSIONS, "pick", as_parquet("pheme"), path)
    return path


def jobs_for(corpus, model, scratch):
    """Without a model, the commands that take none. One conversation is scored by PHEME's models."""
    path = path_of(corpus)
    if model is None:
        return {
            "inspect": [*COMMAND, "inspect", path],
            "convert": [*COMMAND, "convert", path, "--out", scratch / "o.parquet"],
        }
    folder = trained("pheme", model) if corpus == "one" else path.with_suffix(f".{model}")
    is_huge, name = corpus == "20m", run(*SESSIONS, "first_id", path).output.strip()
    # An epoch over 20 million posts takes minutes.
    settings = ["--set", "epochs=1"] if is_huge and model in ("dmfn", "mhgat") else []
    jobs = {
        "train": [*COMMAND, "train", path, "--model", model, *settings, "--out", folder],
        "predict": [*COMMAND, "predict", folder, path, "--out", scratch / "o.parquet"],
        "report": [*COMMAND, "predict", folder, path, "--out", scratch / "o.html"],
        "explain": [*COMMAND, "explain", folder, path, "--id", name],
        "evaluate": [*COMMAND, "evaluate", path, "--model", model, *settings, "--json"],
        "python-train": [*SESSIONS, "train", path, model, *settings[1:]],
        "python": [*SESSIONS, "score", folder, path],
        "http": [*SESSIONS, "http", folder, path, scratch / f"{corpus}-{model}.sqlite"],
    }
    return {key: job for key, job in jobs.items() if corpus != "one" or not key.endswith(("train", "evaluate"))}


class Thread(BaseHTTPRequestHandler):
    """A Mastodon server with one thread of 1,000 posts."""

    def do_GET(self):
        root = f"http://{self.headers['Host']}"
        first, *replies = (
            {"id": str(n), "uri": f"{root}/statuses/{n}", "in_reply_to_id": str(n // 2) if n > 1 else None}
            | {"created_at": "2026-01-01T00:00:00Z", "content": f"<p>post {n}</p>", "account": {"acct": f"user{n}"}}
            for n in range(1, 1001)
        )
        self.send_response_only(200)
        self.end_headers()
        answer = {"ancestors": [], "descendants": replies} if self.path.endswith("/context") else first
        self.wfile.write(json.dumps(answer).encode())


def time_the_rest(scratch, report):
    report("--help", [*COMMAND, "--help"])
    report("models", [*COMMAND, "models"])
    report("demo", [*COMMAND, "demo", "--out", scratch / "demo"])
    with ThreadingHTTPServer(("127.0.0.1", 0), Thread) as server, desk("--db", scratch / "watch.sqlite") as client:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (scratch / "links.txt").write_text(f"http://127.0.0.1:{server.server_port}/@user1/1")
        report("watch", [*COMMAND, "watch", scratch / "links.txt", "--to", client.base_url, "--once"])
        assert len(client.get("/api/export?format=jsonl").text.splitlines()) == 1000
    for paper in ("dmfn", "mhgat"):
        options = ["--data", data(""), "--quick", "--only", "table-3", "--out", scratch / paper]
        report(f"reproduce {paper}", [*COMMAND, "reproduce", paper, *options])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", nargs="+", choices=[*CORPORA, "none"], default=["none", *CORPORA])
    parser.add_argument("--model", nargs="+", choices=[*MODELS, "none"], default=["none", *MODELS])
    parser.add_argument("--skip", nargs="+", default=[], metavar="JOB", help="such as evaluate or python-train")
    parser.add_argument("--limit", type=float, default=1800, help="seconds after which a job is given up")
    arguments = parser.parse_args()

    def report(title, command):
        try:
            seconds, gigabytes, output = run(*command, limit=arguments.limit)
        except Failed as failure:
            print(f"{title:28} {(str(failure) or 'killed').splitlines()[-1]}", flush=True)
        else:
            lines = output.strip().splitlines()
            remarks = [part for part in command if part == "epochs=1"] + [line for line in lines if "a random" in line]
            steps = " ".join(remarks + lines[-1:] * (command[:2] == SESSIONS))
            print(f"{title:28} {seconds:7.1f} s {gigabytes:5.1f} GB  {steps}", flush=True)

    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        for corpus in arguments.corpus:
            if corpus == "none":
                time_the_rest(Path(scratch), report)
                continue
            for model in arguments.model:
                for job, command in jobs_for(corpus, None if model == "none" else model, Path(scratch)).items():
                    if job not in arguments.skip:
                        report(f"{corpus} {model} {job}", command)


if __name__ == "__main__":
    main()
