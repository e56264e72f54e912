"""A real, throw-away SLURM of one node on loopback, without accounting.

apt-get install --no-install-recommends slurmctld slurmd slurm-client munge
python slurm/local_cluster.py bash    # a shell in which sbatch works; the cluster ends with it
"""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_SEARCH_PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])


def obstacle() -> str | None:
    """Why the cluster cannot start here, if it cannot."""
    if not all(shutil.which(name, path=_SEARCH_PATH) for name in ("munged", "slurmctld", "slurmd", "sbatch")):
        return "SLURM is not installed (apt-get install slurmctld slurmd slurm-client munge)"
    if os.geteuid() != 0:
        return "the test SLURM needs root"
    # SLURM's only way to stay off other interfaces is to bind to the host name's address.
    if socket.gethostbyname(socket.gethostname()) != "127.0.0.1":
        return "the test SLURM needs the host name to resolve to 127.0.0.1"
    return None


def _configuration(folder: Path, max_array_size: int) -> str:
    host = socket.gethostname().partition(".")[0]
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        controller_port, node_port = first.getsockname()[1], second.getsockname()[1]
    return f"""\
ClusterName=ablate
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
# A requeued job waits until its credential has expired.
AuthInfo=socket={folder}/munge.socket,cred_expire=8
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/node
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1024
MaxArraySize={max_array_size}
GresTypes=gpu
SchedulerParameters=batch_sched_delay=0,sched_interval=1
# The node claims more than the machine may have, so that jobs of the default size fit.
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=65536 Gres=gpu:1
PartitionName=main Default=YES Nodes={host}
"""


def wait_until(condition: Callable[[], object], seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still not so after {seconds} s.")
        time.sleep(0.2)


@contextmanager
def local_cluster(max_array_size: int = 1001) -> Iterator[dict[str, str]]:
    """Yields the environment variable that points SLURM's commands at it."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="slurm-")))
        folder.chmod(0o755)
        (folder / "slurm.conf").write_text(_configuration(folder, max_array_size))
        (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")  # a GPU that no program can use
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        pointer = {"SLURM_CONF": str(folder / "slurm.conf")}
        environment = os.environ | pointer | {"PATH": _SEARCH_PATH}
        log = stack.enter_context((folder / "daemons.log").open("w"))

        def start(*command: str) -> None:
            # In a session of its own, so that Ctrl-C leaves the order of shutdown to this function.
            daemon = subprocess.Popen(
                command, env=environment, stdout=log, stderr=log, start_new_session=True
            )
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)

        def ask(*command: str) -> str:
            return subprocess.run(command, env=environment, capture_output=True, text=True).stdout.strip()

        files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
        try:
            start(
                "munged", "--foreground", *(f"--{flag}={folder}/munge.{end}" for flag, end in files.items())
            )
            wait_until((folder / "munge.socket").exists, 30)
            start("slurmctld", "-D")
            start("slurmd", "-D")
            wait_until(lambda: ask("sinfo", "--noheader", "--format=%t") == "idle", 60)
        except TimeoutError:
            raise RuntimeError(f"SLURM did not start:\n{(folder / 'daemons.log').read_text()}") from None
        try:
            yield pointer
        finally:
            ask("scancel", f"--user={getpass.getuser()}")
            wait_until(lambda: not ask("squeue", "--noheader"))


if __name__ == "__main__":
    if problem := obstacle() if sys.argv[1:] else __doc__:
        sys.exit(problem)
    with local_cluster() as variables:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | variables))
