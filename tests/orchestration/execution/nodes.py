"""A Ray cluster on this machine. It takes `add CPUS GPUS`, `kill`, `waiting`, `overflow` and `spilled`."""

import os
import sys
from pathlib import Path

import ray
from ray.cluster_utils import Cluster

os.environ["CUDA_VISIBLE_DEVICES"] = "98,99"  # which no machine has, so that GPUs are only a count
cluster, added = Cluster(), []
cluster.add_node(num_cpus=int(sys.argv[1]), num_gpus=0, include_dashboard=False, object_store_memory=10**8)
ray.init(cluster.address, log_to_driver=False)
try:
    print("answer", cluster.address, flush=True)
    for line in sys.stdin:
        verb, *numbers = line.split()
        if verb == "add":
            cpus, gpus = map(int, numbers)
            added.append(cluster.add_node(num_cpus=cpus, num_gpus=gpus, object_store_memory=10**8))
        elif verb == "kill":
            cluster.remove_node(added.pop(), allow_graceful=False)
        elif verb == "overflow":
            held = [ray.put(bytes(3 * 10**7)) for _ in range(5)]
        elif verb == "spilled":  # whether the head's object store has ever gone to disk
            log = Path(cluster.head_node.get_logs_dir_path(), "raylet.out").read_text()
            print("answer", "info_message:Spilled" in log, flush=True)
            continue
        groups = ray.util.placement_group_table().values()
        print(
            "answer",
            *(group["bundles"][0].get("GPU", 0) for group in groups if group["state"] == "PENDING"),
            flush=True,
        )
finally:
    ray.shutdown()
    cluster.shutdown()
