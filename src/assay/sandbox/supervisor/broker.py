"""Answers the system calls that Landlock cannot judge, which a filter hands to the supervisor (seccomp_unotify(2)).

- Landlock can open /dev/shm only as a whole, with the user's files and what earlier steps left. So it stays closed,
  and the calls by which programs make shared memory there get files that live in the supervisor, and end with the step.
- Landlock lets a step change the mode and times of any file of the user's, and before version 3 its length,
  and so leave notes for later runs.
- Nor does it keep a step from choosing the cores of a process that it is timed against.

A step can change a path after the broker has read it. So a call with a path is carried out here, or else is passed
on to a kernel that would refuse it by itself. Like the supervisor, this needs only the standard library.
"""

import ctypes
import errno
import fcntl
import os
import select
import struct
from contextlib import suppress

TYPE_CHECKING = False  # `typing` would slow the supervisor's start
if TYPE_CHECKING:
    from typing import Any

LIBC = ctypes.CDLL(None, use_errno=True)
RECEIVE, SEND, ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
NOTICE, ANSWER, ADDITION = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI"), struct.Struct("QIIII")
PASS_ON, CLOSE_ON_EXEC = 1, 1
HERE, NO_FOLLOW, EMPTY_PATH = -100, 0x100, 0x1000  # AT_FDCWD, AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH
LONGEST_PATH = 4096
SHARED_FOLDER = b"/dev/shm"
SPARE_DESCRIPTORS = 64  # each shared file holds one, and the supervisor needs some for itself


def _fail(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def _checked(result: int) -> int:
    if result < 0:
        raise _fail(ctypes.get_errno())
    return result


def _integer(argument: int) -> int:
    return ctypes.c_int(argument).value


class SystemCall:
    """One that a step's thread is waiting in."""

    def __init__(self, notice: bytearray) -> None:
        self.id, self.thread, _, self.number, _, _, *self.arguments = NOTICE.unpack(notice)

    def read(self, address: int, size: int) -> bytes:
        with open(f"/proc/{self.thread}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, address)

    def path(self, address: int) -> bytes:
        return self.read(address, LONGEST_PATH).partition(b"\0")[0]

    def shared_name(self, address: int) -> bytes | None:
        """The name of a file at the top of /dev/shm, if the path is that of one."""
        try:
            folder, name = os.path.split(self.path(address))
        except (OSError, OverflowError):
            return None
        return name if folder == SHARED_FOLDER and name else None

    def locate(self, folder: int, address: int | None, flags: int) -> int:
        """A descriptor for the file that the thread means. Without an address, that is `folder` itself."""
        process = b"/proc/%d" % self.thread
        start = process + (b"/cwd" if _integer(folder) == HERE else b"/fd/%d" % _integer(folder))
        path = b"" if address is None else self.path(address)
        if not path and (address is None or flags & EMPTY_PATH):
            return os.open(start, os.O_PATH)
        if not path:
            raise _fail(errno.ENOENT)
        for own, theirs in ((b"/proc/self/", b"/"), (b"/dev/fd/", b"/fd/")):
            if path.startswith(own):
                path = process + theirs + path.removeprefix(own)
        return os.open(os.path.join(start, path), os.O_PATH | (os.O_NOFOLLOW if flags & NO_FOLLOW else 0))


class Broker:
    """For one step. `answer` is to be called whenever `listener` is readable."""

    def __init__(self, listener: int, numbers: dict[str, int], writable: list[str]) -> None:
        self.listener = listener
        self.files: dict[bytes, int] = {}  # the step's /dev/shm
        self._names = {number: name for name, number in numbers.items()}
        self._writable = tuple(f"{folder}/" for folder in writable)
        self._waiting = select.poll()
        self._waiting.register(listener, select.POLLIN)

    def answer(self) -> None:
        # It is also readable once the step has ended, and receiving would then block.
        if not any(events & select.POLLIN for _, events in self._waiting.poll(0)):
            return
        notice = bytearray(NOTICE.size)
        with suppress(FileNotFoundError):  # the thread was killed or interrupted meanwhile
            fcntl.ioctl(self.listener, RECEIVE, notice)
            call = SystemCall(notice)
            try:
                result = self._carry_out(call)
                answer = (0, 0, PASS_ON) if result is None else (result, 0, 0)
            except OSError as error:
                answer = (0, -(error.errno or errno.EIO), 0)
            except OverflowError:
                answer = (0, -errno.EFAULT, 0)
            fcntl.ioctl(self.listener, SEND, ANSWER.pack(call.id, *answer))

    def close(self) -> None:
        for descriptor in (self.listener, *self.files.values()):
            os.close(descriptor)

    def _carry_out(self, call: SystemCall) -> int | None:
        """The call's result, or None to pass it on."""
        words: list[Any] = [self._names[call.number], *call.arguments]
        match words:
            case ["open", path, flags, *_] | ["openat", _, path, flags, *_]:
                return self._open(call, call.shared_name(path), flags)
            case ["link", old, new, *_] | ["linkat", _, old, _, new, *_]:
                return self._link(call.shared_name(old), call.shared_name(new))
            case ["unlink", path, *_] | ["unlinkat", _, path, *_]:
                return self._unlink(call.shared_name(path))
            case ["chmod", path, mode, *_]:
                return self._change(call.locate(HERE, path, 0), "chmod", mode)
            case ["fchmod", file, mode, *_]:
                return self._change(call.locate(file, None, 0), "chmod", mode)
            case ["fchmodat", folder, path, mode, *_]:
                return self._change(call.locate(folder, path, 0), "chmod", mode)
            case ["fchmodat2", folder, path, mode, flags, *_]:
                return self._change(call.locate(folder, path, flags), "chmod", mode)
            case ["truncate", path, length, *_]:
                return self._change(call.locate(HERE, path, 0), "truncate", ctypes.c_long(length))
            case ["utime", path, times, *_]:
                return self._set_times(call, (HERE, path, 0), "utime", times)
            case ["utimes", path, times, *_]:
                return self._set_times(call, (HERE, path, 0), "utimes", times)
            case ["futimesat", folder, path, times, *_]:
                return self._set_times(call, (folder, path or None, 0), "utimes", times)
            case ["utimensat", folder, path, times, flags, *_]:
                return self._set_times(call, (folder, path or None, flags), "utimensat", times)
            case ["sched_setaffinity", thread, *_] if _is_below(_integer(thread)):
                return None
        raise _fail(errno.EPERM)

    def _open(self, call: SystemCall, name: bytes | None, flags: int) -> int | None:
        if name is None:
            return None
        if name in self.files:
            if flags & os.O_CREAT and flags & os.O_EXCL:
                raise _fail(errno.EEXIST)
        elif flags & os.O_CREAT:
            self._check_room()
            self.files[name] = _checked(LIBC.memfd_create(b"shm", CLOSE_ON_EXEC))
        else:
            return None
        kept_flags = os.O_ACCMODE | os.O_APPEND | os.O_TRUNC
        opened = os.open(f"/proc/self/fd/{self.files[name]}", flags & kept_flags)
        try:
            addition = bytearray(ADDITION.pack(call.id, 0, opened, 0, flags & os.O_CLOEXEC))
            return int(fcntl.ioctl(self.listener, ADD_DESCRIPTOR, addition))
        finally:
            os.close(opened)

    def _link(self, old: bytes | None, new: bytes | None) -> int | None:
        if old not in self.files or new is None:
            return None
        if new in self.files:
            raise _fail(errno.EEXIST)
        self._check_room()
        self.files[new] = os.dup(self.files[old])
        return 0

    def _unlink(self, name: bytes | None) -> int | None:
        if name not in self.files:
            return None
        os.close(self.files.pop(name))
        return 0

    def _check_room(self) -> None:
        if len(self.files) + SPARE_DESCRIPTORS >= os.sysconf("SC_OPEN_MAX"):
            raise _fail(errno.ENOSPC)

    def _set_times(
        self, call: SystemCall, place: tuple[int, int | None, int], function: str, address: int
    ) -> int:
        size = 16 if function == "utime" else 32
        times = call.read(address, size).ljust(size, b"\0") if address else None
        return self._change(call.locate(*place), function, times)

    def _change(self, file: int, function: str, value: object) -> int:
        """Calls the C library's function on the file, if the step may write there. Closes `file`."""
        link = b"/proc/self/fd/%d" % file
        try:
            path = os.fsdecode(os.readlink(link))
            nameless = not path.startswith("/") or path.startswith("/memfd:")
            if not nameless and not f"{path}/".startswith(self._writable):
                raise _fail(errno.EPERM)
            arguments = (HERE, link, value, 0) if function == "utimensat" else (link, value)
            return _checked(getattr(LIBC, function)(*arguments))
        finally:
            os.close(file)


def _is_below(thread: int) -> bool:
    """Whether the thread is one of the step's, all of which descend from the supervisor."""
    while thread > 1:
        try:
            with open(f"/proc/{thread}/stat", "rb") as file:
                thread = int(file.read().rpartition(b")")[2].split()[1])
        except OSError:
            raise _fail(errno.ESRCH) from None
        if thread == os.getpid():
            return True
    return False
