"""Writes a file whole or not at all."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path


def write_atomically(path: Path, data: bytes, *, like: Path) -> None:
    """Write through any symlink, with the permissions and owner of `like`."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".scopeguard-")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        status = like.stat()
        with contextlib.suppress(PermissionError, AttributeError):  # not root, or not Unix
            os.chown(draft, status.st_uid, status.st_gid)
        shutil.copystat(like, draft)
        os.utime(draft)  # with the old time, Python could trust an old .pyc
        os.replace(draft, path)
    except BaseException:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)
        raise
