"""A real one-node Slurm with fake GPUs, in namespaces of its own: it has no network, and leaves nothing behind."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.project import environment, wait_for

PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
ISOLATED = ["unshare", "--net", "--uts", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
GPUS = 2

SETTINGS = {
    "ClusterName": "test",
    "SlurmctldHost": "localhost",
    "SlurmUser": "root",
    "AuthInfo": "cred_expire=5",  # also how long a requeued job waits
    "StateSaveLocation": "/run/slurm",
    "SlurmdSpoolDir": "/run/slurmd",
    "JobCompType": "jobcomp/none",
    "ProctrackType": "proctrack/linuxproc",
    "SelectType": "select/cons_tres",
    "SchedulerParameters": "sched_interval=1,batch_sched_delay=0",
    "SlurmdParameters": "config_overrides",
    "GresTypes": "gpu",
    "MinJobAge": "3600",  # squeue stands in for the accounting database
    "MailProg": "/bin/true",
}
MACHINE = [
    f"NodeName=localhost CPUs=16 RealMemory=64000 Gres=gpu:fake:{GPUS}",
    "PartitionName=short Nodes=ALL Default=YES MaxTime=60",
    "PartitionName=long Nodes=ALL MaxTime=2-00:00:00",
]
# Slurm resolves no name on a machine whose only address is 127.0.0.1.
BOOT = """
set -e
hostname localhost
ip link set lo up
ip address add 127.0.1.1/8 dev lo
mount -t tmpfs -o mode=755 none /run
mount --bind "$1" /etc/slurm
mkdir /run/munge /run/slurm /run/slurmd
mungekey --create --keyfile=/run/munge/key
munged --force --key-file=/run/munge/key --log-file=/run/munge/log --seed-file=/run/munge/seed
slurmd -D &
slurmctld -D &
touch "$1/booted"
wait
"""


def obstacle():
    """Why Slurm cannot start here, if it cannot."""
    programs = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter")
    if missing := [name for name in programs if not shutil.which(name, path=PATH)]:
        return f"not installed: {', '.join(missing)}"
    if subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        return "no right to make namespaces"
    return None


@dataclass
class Slurm:
    holder: int

    def start(self, *command, **variables):
        """Run a command on the cluster's login node, in the current folder."""
        enter = ["nsenter", f"--target={self.holder}", "--net", "--uts", "--mount"]
        enter += [f"--pid=/proc/{self.holder}/ns/pid_for_children", "env", f"--chdir={Path.cwd()}"]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*enter, *command], env=environment(**variables), **output)

    def ask(self, *command):
        return self.start(*command).communicate()[0].strip()

    def jobs(self):
        """Every job so far, as `scontrol` describes it."""
        lines = self.ask("scontrol", "--oneliner", "show", "jobs").splitlines()
        return [dict(field.split("=", 1) for field in line.split() if "=" in field) for line in lines if "=" in line]


@contextmanager
def started(folder):
    (folder / "slurm.conf").write_text(
        "\n".join([*(f"{key}={value}" for key, value in SETTINGS.items()), *MACHINE, ""])
    )
    for index in range(GPUS):
        (folder / f"gpu{index}").symlink_to("/dev/null")
    (folder / "gres.conf").write_text(f"Name=gpu Type=fake File={folder}/gpu[0-{GPUS - 1}]\n")
    with (folder / "daemons.log").open("w") as log:
        holder = subprocess.Popen(
            [*ISOLATED, "sh", "-c", BOOT, "sh", folder], env={"PATH": PATH}, stdout=log, stderr=log
        )
    try:
        slurm = Slurm(holder.pid)
        wait_for(lambda: (folder / "booted").exists() or holder.poll() is not None)
        assert holder.poll() is None, (folder / "daemons.log").read_text()
        wait_for(lambda: slurm.ask("sinfo", "--noheader", "--format=%t") == "idle", 60)
        yield slurm
    finally:
        holder.kill()
        holder.wait()
