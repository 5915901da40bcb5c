"""Writes a file whole or not at all."""

import contextlib
import os
import shutil
import stat
import tempfile
from pathlib import Path

from scopeguard._cli.signals import uninterrupted
from scopeguard._compiler.syntax.source import SourceError


def overwrite(path: str | Path, before: bytes, after: bytes) -> None:
    """Change a user's file that held `before`. Raises `SourceError` where it was left alone."""
    file = Path(path)
    try:
        mode = file.stat().st_mode
        if not stat.S_ISREG(mode):
            raise SourceError(str(path), "not a regular file, so left alone")
        # Replacing it needs only the folder's permission, and root needs none.
        if not (mode & 0o222 and os.access(file, os.W_OK)):
            raise SourceError(str(path), "read-only, so left alone")
        if file.read_bytes() != before:
            raise SourceError(str(path), "edited during the rewrite, so left alone")
        write_atomically(file, after, like=file)
    except OSError as error:
        raise SourceError(str(path), f"cannot write: {error.strerror}") from error


def write_atomically(path: Path, data: bytes, *, like: Path | None) -> None:
    """Write through any symlink, with the permissions, owner and group of `like`."""
    real = Path(os.path.realpath(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    with uninterrupted():
        descriptor, draft = tempfile.mkstemp(dir=real.parent, prefix=".scopeguard-")
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(descriptor)
            if like is None:
                os.chmod(draft, real.parent.stat().st_mode & 0o666)
            else:
                if not _give_owners(draft, like.stat()) and like == path:
                    raise PermissionError(0, "it would lose its group, which you are not in")
                shutil.copystat(like, draft)
                os.utime(draft)  # with the old time, Python could trust an old .pyc
            os.replace(draft, real)
        except BaseException:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)
            raise


def _give_owners(draft: str, model: os.stat_result) -> bool:
    """Whether it now has the group. Only root can give a file to another user."""
    for user in (model.st_uid, -1):
        with contextlib.suppress(OSError, AttributeError):  # Windows has no owners
            os.chown(draft, user, model.st_gid)
            break
    return os.stat(draft).st_gid == model.st_gid
