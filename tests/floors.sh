#!/usr/bin/env bash
# Install every dependency at its floor in pyproject.toml, and run the tests there.
#   bash tests/floors.sh FOLDER [pytest arguments]
set -euo pipefail
cd "$(dirname "$0")/.."
home=$(realpath -m "$1")
shift

at_floor() {
  "$home/bin/python" - "$@" <<'END'
import sys, tomllib

with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
extras = [line for name in sys.argv[1:] for line in project["optional-dependencies"][name]]
print("\n".join(extras or project["dependencies"]).replace(">=", "=="))
END
}

"${PYTHON:-python3}" -m venv "$home"
"$home/bin/pip" install --quiet uv
export VIRTUAL_ENV=$home
uv="$home/bin/uv"

# The extras need newer versions of some of these, so they are only resolved.
at_floor gpu slurm | "$uv" pip compile --quiet pyproject.toml - >/dev/null
"$uv" pip compile --quiet pyproject.toml --extra gpu --constraint constraints.txt >/dev/null

at_floor |
  "$uv" pip install --quiet --requirement - --editable . pytest hypothesis build hatchling
"$home/bin/python" -m pytest "$@"
