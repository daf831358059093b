#!/usr/bin/env bash
# Run a command with its standard error in a log, which is shown if the command fails.
# Of Snakemake's messages, only crow's warnings and the main steps get through.
#   bash scripts/quietly.sh LOG COMMAND...
set -uo pipefail
log=$1
shift
mkdir -p "$(dirname "$log")"

main_steps() {
  local line methods_started=
  while IFS= read -r line; do
    case $line in
      "crow: warning:"* | "Nothing to be done"*) echo "$line" ;;
      "    log: logs/render_emoji/"*) echo "Drawing the emoji..." ;;
      "    log: logs/extract/"*) echo "Encoding $(basename "$line" .log)..." ;;
      "    output: results/predictions/"*)
        [[ $methods_started ]] || echo "Running the methods..."
        methods_started=yes
        ;;
    esac
  done
}

{ "$@" 2>&1 >&3 | tee "$log" | main_steps >&2; } 3>&1 && exit
status=$?
tail -n 40 "$log" >&2
echo "That failed. The whole log is in $log" >&2
exit $status
