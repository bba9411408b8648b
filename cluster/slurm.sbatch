#!/bin/bash
# Runs an arcsweep command as a Slurm job, on one node or several. With arcsweep's environment active:
#     sbatch [--nodes 2] [--mem 16G] [--gpus-per-node 1] cluster/slurm.sbatch sweep --treebank T --name NAME
# Shortly before the time limit the job stops, is requeued, and goes on. See docs/guides/cluster.md.
#SBATCH --job-name=arcsweep
#SBATCH --time=4:00:00
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --signal=B:USR1@90
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

refuse() {
    echo "Error: $1" >&2
    exit 2
}

command=("$@")
case ${1:-} in
sweep)
    # Once the sweep exists, `resume` takes the options that say where and how to train.
    name='' workspace=runs again=()
    while [ $# -gt 0 ]; do
        [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
        case $1 in
        --name) name=${2:-} ;;
        --workspace) workspace=${2:-} ;;
        --threads-per-trial | --gpus-per-trial | --parallel | --plugin | --time-budget) again+=("$1" "${2:-}") ;;
        --json) again+=("$1") ;;
        esac
        shift
    done
    [ -n "$name" ] || refuse "Give the sweep a --name, by which a requeued job finds it."
    if [ "${SLURM_RESTART_COUNT:-0}" -gt 0 ] && [ -e "$workspace/$name/sweep.json" ]; then
        command=(resume "$workspace/$name" "${again[@]}")
    fi
    ;;
final) [ "${SLURM_RESTART_COUNT:-0}" -eq 0 ] || command+=(--resume) ;;
resume | confirm | auto) ;;
*) refuse "Give this script a command: sweep, resume, confirm, final or auto, with its options." ;;
esac

# This job's Ray on one node, until standard input ends. Its ports, token and folder are its own.
ray_node() {
    mkdir -p -m 700 "$RAY_TMPDIR"
    cd "$RAY_TMPDIR"
    # With this file in its home, Ray does not ask cloud metadata addresses who hosts it.
    echo 'provider: {type: local}' >ray_bootstrap_config.yaml
    local cores=${SLURM_CPUS_PER_TASK:-1}
    local megabytes=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * cores))}
    [ "$megabytes" -eq 0 ] || set -- "$@" --memory $((megabytes * 2 ** 20))
    [ -n "${CUDA_VISIBLE_DEVICES:-}" ] || set -- "$@" --num-gpus 0
    PYTHONUSERBASE=${PYTHONUSERBASE:-$HOME/.local} XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache} HOME=$PWD \
        ray --logging-level warning start --block --num-cpus "$cores" --min-worker-port 0 --max-worker-port 0 \
        --dashboard-agent-listen-port 0 --disable-usage-stats "$@" >/dev/null &
    local ray=$!
    cat >/dev/null
    kill $ray || true
    wait $ray || true
    rm -rf "$RAY_TMPDIR"
}

stopping='' driver='' nodes=()
trap 'stopping=yes; [ -z "$driver" ] || kill "$driver"' USR1
stop_nodes() {
    [ ${#nodes[@]} -eq 0 ] || exec 8>&- 9>&-
    for node in "${nodes[@]}"; do
        while [ -d "/proc/$node" ]; do sleep 0.5; done
    done
    nodes=()
}
trap stop_nodes EXIT

# On one node, arcsweep starts a private Ray by itself.
if [ "$SLURM_JOB_NUM_NODES" -gt 1 ]; then
    RAY_AUTH_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
    export RAY_AUTH_MODE=token RAY_AUTH_TOKEN RAY_TMPDIR=/tmp/arcsweep-job-$SLURM_JOB_ID-$RANDOM
    export RAY_worker_niceness=0 RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
    export -f ray_node
    exec 8> >(ray_node --head --port 0 --include-dashboard false)
    nodes+=($!)
    until [ -s "$RAY_TMPDIR/ray/ray_current_cluster" ]; do
        [ $SECONDS -lt 300 ] || refuse "Ray did not start."
        sleep 1
    done
    address=$(<"$RAY_TMPDIR/ray/ray_current_cluster")
    others=$((SLURM_JOB_NUM_NODES - 1))
    exec 9> >(srun --nodes $others --ntasks $others --cpus-per-task "${SLURM_CPUS_PER_TASK:-1}" \
        --exclude "$SLURMD_NODENAME" bash -c 'ray_node --address "$0"' "$address")
    nodes+=($!)
    command+=(--address "$address")
fi

code=143
if [ -z "$stopping" ]; then
    arcsweep "${command[@]}" &
    driver=$!
    while [ -d "/proc/$driver" ]; do wait $driver || true; done # a signal ends `wait` early
    wait $driver && code=0 || code=$?
    driver=''
fi
stop_nodes

# A time budget, which `auto` always has, would begin anew with each job, and never end.
if [ -n "$stopping" ] && [ $code -eq 143 ] && [ "${command[0]}" != auto ] && [[ " ${command[*]}" != *" --time-budget"* ]]; then
    echo "The time limit is near, so job $SLURM_JOB_ID is requeued."
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $code
