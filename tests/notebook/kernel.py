"""A real IPython kernel in a process of its own, reached as Jupyter reaches it."""

import contextlib
import os
import re
import subprocess
import sys
from typing import NamedTuple

from jupyter_client import BlockingKernelClient
from jupyter_client.connect import write_connection_file

from tests.modes import dedent

PATIENCE = 180


class Output(NamedTuple):
    """Without colours."""

    printed: str
    value: str | None  # of the last expression, as displayed
    error: str  # its name and message
    traceback: str


@contextlib.contextmanager
def kernel(folder):
    """Gives a function that runs one cell. The sockets are files in `folder`."""
    file, _ = write_connection_file(str(folder / "k.json"), ip=str(folder / "k"), transport="ipc")
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", file]
    environment = os.environ | {"IPYTHONDIR": str(folder / "ipython")}
    client = BlockingKernelClient(connection_file=file)
    client.load_connection_file()
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.DEVNULL
    ) as process:
        try:
            client.start_channels(hb=False)
            client.wait_for_ready(PATIENCE)
            yield lambda cell: _run(client, dedent(cell))
        finally:
            client.stop_channels()
            process.kill()


def _run(client, cell):
    messages = []
    client.execute_interactive(
        cell, output_hook=messages.append, timeout=PATIENCE, stop_on_error=False
    )

    def contents(*kinds):
        return [each["content"] for each in messages if each["msg_type"] in kinds]

    def plain(pieces, separator=""):
        return re.sub(r"\x1b\[[\d;]*m", "", separator.join(pieces))

    errors = contents("error")
    return Output(
        plain(each["text"] for each in contents("stream")),
        next((each["data"]["text/plain"] for each in contents("execute_result")), None),
        plain(f"{each['ename']}: {each['evalue']}" for each in errors),
        plain((line for each in errors for line in each["traceback"]), "\n"),
    )
