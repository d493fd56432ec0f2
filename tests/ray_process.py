"""A Ray cluster of two one-core nodes on loopback, in its own process."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from unittest import mock

# Ray reads these once, on import. Without the first, it finds its own address by opening a route to a public one.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token"}
os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex())


@contextmanager
def running_cluster(store_bytes=200_000_000):
    """Its address and process. Each line sent to that kills the second node, and starts another."""
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, RAY_TMPDIR=folder):
        command = [sys.executable, __file__, str(store_bytes)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
            address = process.stdout.readline().strip()
            assert address.startswith("127.0.0.1:"), address
            yield address, process


def serve(store_bytes):
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    # The dashboard's process asks cloud metadata services where it runs, even with usage statistics off.
    Node.start_api_server = lambda *_, **__: None
    node = {"object_store_memory": int(store_bytes), "node_ip_address": "127.0.0.1"}
    cluster = Cluster()
    cluster.add_node(include_dashboard=False, no_monitor=True, **node)
    second = cluster.add_node(**node)
    print(cluster.address, flush=True)
    for _ in sys.stdin:
        cluster.remove_node(second, allow_graceful=False)
        second = cluster.add_node(**node)
        print("replaced", flush=True)
    cluster.shutdown()


if __name__ == "__main__":
    serve(*sys.argv[1:])
