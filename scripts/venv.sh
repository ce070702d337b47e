# Sourced by the other scripts: makes .venv and keeps it in step with a lock file.

root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
venv=$root/.venv

find_python() {
    for python in python3 python3.14 python3.13 python3.12 python3.11 python; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            return
        fi
    done
    fail "GPUDeck needs Python 3.11 or later on PATH."
}

fail() {
    echo "$1" >&2
    exit 1
}

# Usage: install_lock FILE
install_lock() {
    stamp=$venv/installed-$1
    wanted="$root $(cksum <"$root/$1")"
    if [ -x "$venv/bin/python" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then
        return
    fi
    if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
        find_python
        echo "Making $venv" >&2
        "$python" -m venv "$venv" >&2 || fail "Could not make $venv with $python."
    fi
    echo "Installing the Python packages of $1, which takes a minute or two" >&2
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps \
        --requirement "$root/$1" --editable "$root" >&2 ||
        fail "Could not install the packages of $1: see pip's message above."
    echo "$wanted" >"$stamp"
}
