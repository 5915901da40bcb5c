"""The servers that the clients talk to. Each is started here, on loopback or a socket pair."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import paramiko

LOOPBACK = "127.0.0.1"


def _free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def _serving(command, port, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet, **options) as server:
        try:
            for _ in range(300):
                with contextlib.suppress(OSError), socket.create_connection((LOOPBACK, port)):
                    break
                time.sleep(0.1)
            yield port
        finally:
            server.terminate()


def http(folder):
    """Serves `/bucket/big`, which is too long to arrive in one piece."""
    (folder / "bucket").mkdir()
    (folder / "bucket" / "big").write_bytes(b"[" + b"1,\n" * 500_000 + b"1]")
    port = _free_port()
    options = ["--bind", LOOPBACK, "--protocol", "HTTP/1.1", "--directory", folder]
    return _serving([sys.executable, "-m", "http.server", port, *options], port)


def redis(folder):
    port = _free_port()
    return _serving(["redis-server", "--bind", LOOPBACK, "--port", port, "--dir", folder], port)


@contextlib.contextmanager
def postgres(folder):
    programs = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    data, port = folder / "postgres", _free_port()
    data.mkdir()
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
    if user:
        folder.chmod(0o755)
        shutil.chown(data, "nobody")
    setup = [programs / "initdb", "--auth=trust", "--username=evidence", "--no-sync", data]
    subprocess.run(setup, check=True, capture_output=True, cwd=data, **user)
    command = [programs / "postgres", "-D", data, "-h", LOOPBACK, "-p", port, "-k", data]
    with _serving(command, port, cwd=data, **user):
        ready = [programs / "pg_isready", "-q", "-h", LOOPBACK, "-p", str(port)]
        while subprocess.call(ready):
            time.sleep(0.1)
        yield port


class _Obliging(paramiko.ServerInterface):
    """It agrees to everything, and runs nothing."""

    def check_auth_password(self, username, password):
        return paramiko.AUTH_SUCCESSFUL

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED

    def _agree(self, *request):
        return True

    check_channel_exec_request = check_channel_pty_request = check_channel_shell_request = _agree


class _EmptyDisk(paramiko.SFTPServerInterface):
    def list_folder(self, path):
        return []

    def stat(self, path):
        return paramiko.SFTPAttributes()


_HOST_KEY = paramiko.ECDSAKey.generate()


def ssh():
    """One end of a pair of sockets, with a server at the other."""
    ours, theirs = socket.socketpair()
    server = paramiko.Transport(theirs)
    server.add_server_key(_HOST_KEY)
    server.set_subsystem_handler("sftp", paramiko.SFTPServer, _EmptyDisk)
    server.start_server(threading.Event(), _Obliging())
    return ours
