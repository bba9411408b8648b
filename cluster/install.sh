#!/bin/bash
# Run by `ray up` on each host. Installs the source that Ray has sent, with the pinned versions, into
# ~/.arcsweep/venv, and puts `ray` and `arcsweep` on the PATH of Ray's logins.
set -euo pipefail
cd ~/.arcsweep
torch_index=${TORCH_INDEX:-}  # of another build of torch

# Hosts may share a home folder. Then one installs, and the others find it done.
exec 9>install.lock
flock 9

new_enough_python() {
    for name in python3.11 python3.12 python3.13 python3; do
        if "$name" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$name"
            return
        fi
    done
    echo "arcsweep: $(hostname) needs Python 3.11 or later, with its venv module (python3-venv)." >&2
    return 1
}

wanted=$(find source -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)$torch_index
if [ "$wanted" != "$(cat venv/installed 2>/dev/null)" ]; then
    rm -f venv/installed
    if [ ! -x venv/bin/pip ]; then
        python=$(new_enough_python)
        "$python" -m venv venv
    fi
    echo "arcsweep: installing on $(hostname). The first time takes some minutes."
    if [ -n "$torch_index" ] || [ -e venv/other-torch ]; then
        venv/bin/python -m pip uninstall --quiet --yes torch  # pip takes any build of a version for the same
        rm -f venv/other-torch
    fi
    if [ -n "$torch_index" ]; then
        touch venv/other-torch
        venv/bin/python -m pip install --quiet --index-url "$torch_index" "$(grep '^torch==' source/constraints.txt)"
    fi
    venv/bin/python -m pip install --quiet --constraint source/constraints.txt ./source
    echo "$wanted" >venv/installed
fi

# These two programs alone, so that the user's own `python` stays theirs.
mkdir -p bin
ln -sf ../venv/bin/ray ../venv/bin/arcsweep bin/
line='export PATH="$HOME/.arcsweep/bin:$PATH" RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL=minor  # arcsweep'
grep -qxF "$line" ~/.bashrc 2>/dev/null || printf '\n%s\n' "$line" >>~/.bashrc
