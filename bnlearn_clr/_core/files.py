"""What a write may do to its destination. Every file that we write goes through `replacing`.

The content is finished in a scratch file first. That then takes the destination's place in one
step, with its mode and owner. Where a new file cannot stand in for the destination, as for a pipe
or on Windows for a file that is open, the content is copied into it instead.
"""

import errno
import os
import re
import shutil
import stat
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

FilePath = str | os.PathLike[str]

# These lead to a file that a shell holds open, and would go on writing to if it were replaced.
_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/\w+)/fd/\d+")
_PAUSES = (0.01, 0.1, 0.3, 1.0)


def check_readable(path: Path) -> None:
    """Refuse what cannot be a data file."""
    if not path.exists():
        raise FileNotFoundError(f"Cannot read {path}: there is no such file.")
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "a pipe or a device, which cannot be read twice"
        raise OSError(f"Cannot read {path}: it is {kind}.")
    path.open("rb").close()


def check_writable(path: FilePath) -> None:
    """Refuse a destination that `open` would refuse."""
    path = Path(path)
    folder = (_followed(path) if path.is_symlink() else path).parent
    if path.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder.")
    if not (path.exists() or folder.is_dir()):
        raise FileNotFoundError(f"Cannot write {path}: the folder {folder} does not exist.")
    if not os.access(path if path.exists() else folder, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a scratch file, whose content `path` gets if the block succeeds."""
    path = Path(path)
    check_writable(path)
    target, old = _followed(path), _status(path)
    swaps = old is None or _is_replaceable(path, old)
    folder = target.parent if swaps else Path(tempfile.gettempdir())
    scratch = folder / f".{uuid.uuid4().hex}{path.suffix}"
    try:
        # Nobody may read the draft of a file that may be private.
        scratch.touch(0o666 if old is None else 0o600, exist_ok=False)
        yield scratch
        if not (swaps and _swapped(scratch, target, old)):
            _copy_into(scratch, path)
    except OSError as error:
        # The block may also read, and such an error is about another file.
        if error.errno is None or str(error.filename) not in ("None", str(scratch)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder, which becomes `path` if the block succeeds. That may exist, empty."""
    target = _followed(path)
    scratch = target.with_name(f".{uuid.uuid4().hex}")
    scratch.mkdir()
    try:
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
            target.rmdir()
        _move(scratch, target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(path: FilePath, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def locked(path: Path) -> BinaryIO | None:
    """Open a file that nobody else can lock until it is closed, or its process dies.

    Return None if another holds it.
    """
    file = path.open("ab")
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        file.close()
        return None
    except OSError:  # some network file systems have no locks
        pass
    return file


def _followed(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _is_replaceable(path: Path, old: os.stat_result) -> bool:
    """A pipe or a device is not, nor a file with other names, or in a folder that is closed."""
    is_lone_file = stat.S_ISREG(old.st_mode) and old.st_nlink == 1
    is_descriptor = _DESCRIPTOR.fullmatch(str(path.absolute()))
    return is_lone_file and not is_descriptor and os.access(_followed(path).parent, os.W_OK)


def _swapped(scratch: Path, target: Path, old: os.stat_result | None) -> bool:
    """Put the scratch file in place, unless the target is another user's, open, or mounted."""
    with scratch.open("rb+") as written:
        os.fsync(written.fileno())
    new = scratch.stat()
    try:
        if old is not None:
            if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
                os.chown(scratch, old.st_uid, old.st_gid)
            shutil.copystat(target, scratch)  # the mode and any access list, but also the times
            os.utime(scratch)
        _move(scratch, target)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EACCES, errno.EBUSY, errno.EINVAL, errno.ENOTSUP):
            raise
        return False
    return True


def _move(scratch: Path, target: Path) -> None:
    """Windows refuses while either is open, as a virus scanner often has it for a moment."""
    for pause in _PAUSES:
        try:
            scratch.replace(target)
            return
        except PermissionError as error:
            if error.errno != errno.EACCES:
                raise
            time.sleep(pause)
    scratch.replace(target)


def _copy_into(scratch: Path, path: Path) -> None:
    try:
        with scratch.open("rb") as content, path.open("wb") as destination:
            shutil.copyfileobj(content, destination)
    except PermissionError as error:  # although `check_writable` found that we have the right
        raise PermissionError(
            f"Cannot write {path}: it is locked. If another program has it open, close it there "
            "and try again."
        ) from error
