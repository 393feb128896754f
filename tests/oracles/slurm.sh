#!/bin/sh
# Runs a one-node Slurm in the current folder until it is killed. It needs root, and network and process
# namespaces of its own, so that it listens on nothing but a private loopback and leaves nothing behind.
set -eu
ip link set lo up
# Name resolution wants an address other than 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
host=$(hostname -s)
mkdir state spool
cat > slurm.conf <<END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$PWD/munge.socket,cred_expire=5
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
MaxArraySize=3
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 Gres=gpu:2 State=UNKNOWN
PartitionName=main Nodes=ALL Default=YES State=UP
END
# Slurm only counts the files that stand for GPUs.
printf 'Name=gpu File=/dev/%s\n' zero full > gres.conf
export SLURM_CONF="$PWD/slurm.conf"
mungekey --create --keyfile munge.key
munged --force --key-file munge.key --socket "$PWD/munge.socket" --pid-file munge.pid --log-file munge.log \
    --seed-file munge.seed
slurmctld -D > slurmctld.log 2>&1 &
slurmd -D > slurmd.log 2>&1 &
for _ in $(seq 100); do
    if [ "$(sinfo --noheader --format=%T)" = idle ]; then
        echo ready
        wait
    fi
    sleep 0.3
done
cat ./*.log >&2
