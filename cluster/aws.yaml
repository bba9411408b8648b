# NOT RUN: this file is checked against Ray's schema, and has never been launched on AWS.
#
# A small head that keeps the sweep, and up to eight GPU spot workers that start as trials wait for them.
# They cost money until `ray down`. With boto3 installed, in the project's top folder:
#     ray up cluster/aws.yaml
cluster_name: arcsweep-aws
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

auth_mode: token

# Ray's default image is too old. Replace IMAGE_ID with the region's Deep Learning Base AMI for Ubuntu 24.04,
# which has Python 3.12 and NVIDIA's driver. docs/guides/cluster.md has the command that finds it.
head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # no trials here
    node_config:
      InstanceType: m6i.xlarge
      ImageId: &image IMAGE_ID
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200}
  gpu-spot:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 4, GPU: 1}
    node_config:
      InstanceType: g5.xlarge
      ImageId: *image
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings: *disk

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

setup_commands:
  - sudo apt-get -o DPkg::Lock::Timeout=600 update -qq && sudo apt-get -o DPkg::Lock::Timeout=600 install -qq -y python3-venv
  - TORCH_INDEX= bash ~/.arcsweep/cluster/install.sh
head_setup_commands:
  - ~/.arcsweep/venv/bin/python -m pip install --quiet boto3

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; RAY_worker_niceness=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
    ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
    --dashboard-host=127.0.0.1 --disable-usage-stats

worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; RAY_worker_niceness=0 ray start --address=$RAY_HEAD_IP:6379
