"""A real Ray head and two worker nodes, run as `python ray_nodes.py FOLDER` inside the network namespace.

It prints the head's address, kills the node that each line of its input names, and ends with its input.
`ray start` makes no worker nodes while Ray is kept to loopback, so this uses Ray's own test cluster.
"""

import importlib.util
import os
import runpy
import sys
from pathlib import Path

CLIENT_PORT = 10001
_QUIET = {"include_log_monitor": False}


def main(folder):
    assert runpy.run_path(str(Path(__file__).parents[2] / "support/netns.py"))["inside"]()
    assert os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
    assert (Path.home() / "ray_bootstrap_config.yaml").exists()
    assert not importlib.util.find_spec("autoimprove")
    from ray.cluster_utils import Cluster

    cluster, nodes = Cluster(), {}
    try:
        cluster.add_node(
            num_cpus=0, include_dashboard=False, no_monitor=True, **_QUIET, ray_client_server_port=CLIENT_PORT
        )
        for name in ("one", "two"):
            os.environ.update(NODE=name, AUTOIMPROVE_HOME=f"{folder}/{name}")
            nodes[name] = cluster.add_node(num_cpus=2, **_QUIET)
        print("address", cluster.address, flush=True)
        for line in sys.stdin:
            cluster.remove_node(nodes[line.strip()], allow_graceful=False)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    main(sys.argv[1])
