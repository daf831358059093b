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
groups = {"base": project["dependencies"], **project["optional-dependencies"]}
lines = [line for name in sys.argv[1:] for line in groups[name] if "crowlib" not in line]
print("\n".join(lines).replace(">=", "=="))
END
}

"${PYTHON:-python3}" -m venv "$home"
"$home/bin/pip" install --quiet uv
export VIRTUAL_ENV=$home
uv="$home/bin/uv"

# These extras need newer versions of some of these, so they are only resolved.
at_floor gpu slurm | "$uv" pip compile --quiet pyproject.toml --extra images --extra workflow - >/dev/null
"$uv" pip compile --quiet pyproject.toml --extra all --extra gpu --constraint constraints.txt >/dev/null

at_floor base images workflow |
  "$uv" pip install --quiet --requirement - --editable . \
    pytest hypothesis playwright psutil build hatchling ipykernel nbclient
"$home/bin/python" -m pytest "$@"
