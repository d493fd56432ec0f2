import itertools
import random
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path

import httpx
from desk_process import as_json, running_desk


def test_twenty_kills_during_ingest_lose_nothing_that_was_acknowledged(tmp_path):
    database, numbers, rng = tmp_path / "desk.sqlite", itertools.count(), random.Random(0)
    posts, verdicts = set(), set()
    for _ in range(20):
        with running_desk(database) as desk, suppress(httpx.TransportError):
            desk.get("/api/health")
            threading.Timer(rng.uniform(0.05, 0.3), desk.process.kill).start()
            for name in map(str, numbers):
                batch = [{"conversation_id": name, "post_id": str(post), "text": "words"} for post in range(50)]
                desk.post("/api/posts", json={"posts": batch}).raise_for_status()
                posts |= {(name, post["post_id"]) for post in batch}
                desk.post("/api/verdicts", json={"conversation_id": name, "label": "rumor"}).raise_for_status()
                verdicts.add((name,))
    with closing(sqlite3.connect(database)) as stored:
        assert stored.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        assert posts <= set(stored.execute("SELECT conversation_id, post_id FROM posts"))
        assert set() < verdicts <= set(stored.execute("SELECT id FROM conversations WHERE verdict = 'rumor'"))


def test_schemathesis_finds_no_server_error(tmp_path, model, new):
    with running_desk(tmp_path / "desk.sqlite", model) as desk:
        desk.post("/api/posts", json=as_json(new.posts))
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{desk.base_url}openapi.json"]
        command += ["--checks", "not_a_server_error", "--max-examples", "20", "--seed", "1"]
        command += ["--phases", "coverage,fuzzing", "--suppress-health-check", "all"]
        found = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        assert found.returncode == 0, found.stdout[-4000:]
