#!/bin/bash
# Run by `ray up` on each host. Installs the source that Ray has sent, with the pinned versions, into
# ~/.arcsweep/venv, and puts `ray` and `arcsweep` on the PATH of Ray's logins.
set -euo pipefail
cd ~/.arcsweep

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

wanted=$(find source -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
if [ "$wanted" != "$(cat venv/installed 2>/dev/null)" ]; then
    rm -f venv/installed
    if [ ! -x venv/bin/pip ]; then
        python=$(new_enough_python)
        "$python" -m venv venv
    fi
    echo "arcsweep: installing on $(hostname). The first time takes some minutes."
    venv/bin/python -m pip install --quiet --constraint source/constraints.txt ./source
    echo "$wanted" >venv/installed
fi

# These two programs alone, so that the user's own `python` stays theirs.
mkdir -p bin
ln -sf ../venv/bin/ray ../venv/bin/arcsweep bin/
line='export PATH="$HOME/.arcsweep/bin:$PATH" RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL=minor  # arcsweep'
grep -qxF "$line" ~/.bashrc 2>/dev/null || printf '\n%s\n' "$line" >>~/.bashrc
