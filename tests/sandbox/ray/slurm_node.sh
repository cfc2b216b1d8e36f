# Starts a one-node Slurm, submits "$@", and prints the job's state when it has ended. Run it as root, in namespaces of
# its own with nothing but loopback. $ROOT is an empty folder.
set -eu
hostname node
ip link set lo up
ip address add 10.0.0.1/32 dev lo
echo "127.0.0.1 localhost
10.0.0.1 node" >"$ROOT/hosts"
mount --bind "$ROOT/hosts" /etc/hosts

export SLURM_CONF=$ROOT/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=node
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
MpiDefault=none
StateSaveLocation=$ROOT/state
SlurmdSpoolDir=$ROOT/spool
SlurmctldPidFile=$ROOT/slurmctld.pid
SlurmdPidFile=$ROOT/slurmd.pid
SlurmctldLogFile=$ROOT/slurmctld.log
SlurmdLogFile=$ROOT/slurmd.log
SlurmdParameters=config_overrides
NodeName=node CPUs=2 State=UNKNOWN
PartitionName=main Nodes=node Default=YES State=UP
END
mkdir "$ROOT/state" "$ROOT/spool"
slurmctld
slurmd

job=$(sbatch --parsable --output="$ROOT/job.log" "$@")
while squeue --noheader --jobs="$job" | grep -q .; do
  scontrol update JobId="$job" StartTime=now 2>/dev/null || true  # a requeued job would wait for two minutes
  sleep 2
done
scontrol show job "$job"
