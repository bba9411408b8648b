# A Ray cluster on your own SSH hosts. Edit the addresses and the login, then, in this folder:
#     ray up cluster.yaml
# docs/guides/cluster.md says what the hosts need, and how to run a sweep on them.
cluster_name: arcsweep

provider:
  type: local
  head_ip: HEAD_ADDRESS
  worker_ips: [WORKER_ADDRESS_1, WORKER_ADDRESS_2]

auth:
  ssh_user: YOUR_USER
  ssh_private_key: ~/.ssh/id_ed25519  # Ray copies it to the head, which logs in to the workers with it

# TORCH_INDEX chooses another build of torch, as for a driver older than 580 or a V100: see docs/guides/cluster.md.
setup_commands:
  - TORCH_INDEX= bash ~/.arcsweep/cluster/install.sh

# Nothing below needs editing.

auth_mode: token

# One by one, since Ray reads every file under a mounted folder, even those that it does not send.
file_mounts:
  ~/.arcsweep/source/arcsweep: ./arcsweep
  ~/.arcsweep/source/orchestration: ./orchestration
  ~/.arcsweep/source/parser: ./parser
  ~/.arcsweep/source/reports: ./reports
  ~/.arcsweep/source/search_spaces: ./search_spaces
  ~/.arcsweep/source/pyproject.toml: ./pyproject.toml
  ~/.arcsweep/source/constraints.txt: ./constraints.txt
  ~/.arcsweep/source/README.md: ./README.md
  ~/.arcsweep/cluster: ./cluster
rsync_exclude: [__pycache__]

# With these hosts, the second version of Ray's autoscaler starts only some of the workers.
# Even with usage statistics off Ray posts one report, so its address is a closed local port.
# At Ray's own niceness of 15, any other work on a host would take nearly all of a trial's core.
head_start_ray_commands:
  - ray stop
  - >-
    RAY_enable_autoscaler_v2=0 RAY_worker_niceness=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
    ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
    --dashboard-host=127.0.0.1 --disable-usage-stats

worker_start_ray_commands:
  - ray stop
  - RAY_worker_niceness=0 ray start --address=$RAY_HEAD_IP:6379
