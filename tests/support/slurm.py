"""A real Slurm with one node, which is this machine. It shares nothing with a Slurm that the machine may have."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "scancel", "sinfo", "squeue")
PATIENCE = 120  # seconds, after which a daemon counts as hung
# The node claims more than the machine may have, so that jobs which are sized for a cluster run side by side.
CONFIG = """\
ClusterName=test
SlurmctldHost=localhost({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1024
MinJobAge=86400
KillWait=5
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr={address} CPUs=32 RealMemory=65536
PartitionName=all Nodes=localhost Default=YES MaxTime=120
"""


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "Slurm does not answer"
        time.sleep(0.2)


def free_ports(address):
    with socket.create_server((address, 0)) as one, socket.create_server((address, 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.daemons = []
        # What a command needs to reach this cluster, even from inside another one's job. None unsets a variable.
        inherited = [name for name in os.environ if name.startswith(("SLURM", "SBATCH", "SCANCEL", "SINFO", "SQUEUE"))]
        self.variables = {**dict.fromkeys(inherited), "SLURM_CONF": str(folder / "slurm.conf")}
        self.environ = {"PATH": PATH, "SLURM_CONF": self.variables["SLURM_CONF"]}

    @contextlib.contextmanager
    def daemon(self, name, *arguments):
        """Its log goes to the test's own output, which pytest shows on a failure."""
        process = subprocess.Popen([name, *arguments], cwd=self.folder, env=self.environ, start_new_session=True)
        self.daemons.append(process)
        try:
            yield
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def is_alive(self):
        stopped = [process.args[0] for process in self.daemons if process.poll() is not None]
        assert stopped == []
        return True

    def ask(self, *command):
        self.is_alive()
        return subprocess.run(command, env=self.environ, check=True, stdout=subprocess.PIPE, text=True).stdout

    def unfinished(self):
        """Why each job in the queue is there."""
        return set(self.ask("squeue", "--noheader", "--format=%r").splitlines())

    def finish(self):
        """Wait until no job can go on, and return the state of each, by name. An array has one for each task."""
        while self.unfinished() - {"DependencyNeverSatisfied"}:  # MaxTime ends a job that hangs
            time.sleep(1)
        states = {}
        for line in sorted(self.ask("squeue", "--noheader", "--array", "--states=all", "--format=%T %j").splitlines()):
            state, name = line.split(" ", 1)
            states.setdefault(name, []).append(state)
        return states

    def cancel_all(self):
        """A job would outlive the daemons."""
        self.ask("scancel", "--partition=all")
        wait_until(lambda: not self.unfinished())


@contextlib.contextmanager
def cluster():
    missing = [name for name in PROGRAMS if not shutil.which(name, path=PATH)]
    if missing:
        pytest.skip(f"there is no {', '.join(missing)}; ci/test-slow installs Slurm")
    address = socket.gethostbyname(socket.gethostname())
    if not address.startswith("127."):
        pytest.skip("Slurm listens at the address of the host's name, which here is not a loopback address")
    with contextlib.ExitStack() as stack:
        # Not under pytest's folder, which can be too long a path for a socket.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        settings = CONFIG.format(folder=folder, address=address, ports=free_ports(address), user=getpass.getuser())
        (folder / "slurm.conf").write_text(settings)
        for name in ("state", "spool"):
            (folder / name).mkdir()
        (folder / "munge.key-file").touch(0o600)
        (folder / "munge.key-file").write_bytes(os.urandom(128))
        slurm = Cluster(folder)
        files = [f"--{name}={folder}/munge.{name}" for name in ("socket", "key-file", "pid-file", "seed-file")]
        # Without --force, munged wants its socket where every user can reach it.
        stack.enter_context(slurm.daemon("munged", "--foreground", "--force", *files))
        wait_until(lambda: slurm.is_alive() and (folder / "munge.socket").exists())
        stack.enter_context(slurm.daemon("slurmctld", "-D"))
        stack.enter_context(slurm.daemon("slurmd", "-D", "-N", "localhost"))
        wait_until(lambda: slurm.ask("sinfo", "--noheader", "--format=%T") == "idle\n")
        stack.callback(slurm.cancel_all)
        yield slurm
