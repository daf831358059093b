#!/usr/bin/env bash
# Start a one-node Slurm cluster, run check_slurm.py against it, and stop it.
# Needs root on Debian. The cluster lives in its own network and mount namespaces, so it
# listens on loopback alone and leaves /etc/slurm as it was.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [ "${1:-}" != inside ]; then
  [ "$(id -u)" = 0 ] || { echo "This installs and starts Slurm, so it needs root." >&2; exit 1; }
  if ! command -v slurmctld >/dev/null; then
    apt-get update -qq
    # No packaged service may start: this masks them until the next boot.
    systemctl mask --runtime munge slurmctld slurmd 2>/dev/null || true
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
      iproute2 munge slurm-client slurmctld slurmd >/dev/null
  fi
  exec unshare --net --mount bash tests/cluster/slurm.sh inside
fi

site=$(mktemp -d /tmp/crow-slurm.XXXXXX)
node=$(hostname -s)

stop() {
  scancel --user root 2>/dev/null || true
  for daemon in slurmd slurmctld munged; do
    if pid=$(cat "$site/$daemon.pid" 2>/dev/null) && kill "$pid"; then
      timeout 20 tail --pid "$pid" --follow /dev/null || true
    fi
  done
  rm -rf "$site"
}
trap stop EXIT

chmod 755 "$site"
mkdir "$site/state" "$site/spool"
ip link set lo up
ip address add 127.0.0.2/8 dev lo # With 127.0.0.1 alone, the daemons resolve no name.

# The two GPUs are dummy devices: they test the requests, and compute nothing.
mknod "$site/gpu0" c 1 3
mknod "$site/gpu1" c 1 5
echo "Name=gpu File=$site/gpu[0-1]" >"$site/gres.conf"
cat >"$site/slurm.conf" <<END
ClusterName=crow
SlurmUser=root
SlurmctldHost=$node(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$site/munge.sock
StateSaveLocation=$site/state
SlurmdSpoolDir=$site/spool
SlurmctldPidFile=$site/slurmctld.pid
SlurmctldLogFile=$site/slurmctld.log
SlurmdPidFile=$site/slurmd.pid
SlurmdLogFile=$site/slurmd.log
SlurmdParameters=config_overrides
MinJobAge=3600
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
GresTypes=gpu
NodeName=$node NodeAddr=127.0.0.1 CPUs=2 RealMemory=64000 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=cpus Nodes=ALL State=UP
PartitionName=gpus Nodes=ALL State=UP
END
# The executor hides SLURM_CONF from its inner srun, so the files go in the usual place.
mount --bind "$site" /etc/slurm

mungekey --create --keyfile "$site/munge.key"
munged --key-file "$site/munge.key" --socket "$site/munge.sock" \
  --pid-file "$site/munged.pid" --log-file "$site/munged.log" --seed-file "$site/seed"
slurmctld
slurmd
timeout 60 bash -c 'until [ "$(sinfo --noheader --format %t)" = idle ]; do sleep 1; done'

.venv/bin/python -m pytest tests/cluster/check_slurm.py
