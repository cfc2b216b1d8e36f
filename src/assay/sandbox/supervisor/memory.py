"""Measures the memory that a step holds, from outside it. It needs only the standard library.

Pages of a file on disk that are only read are left out, since the kernel can drop them. What counts is a process's
own pages, shared memory, files that live in memory, and files that are mapped for writing.

Three measures feed the peak, and each is at most the truth:

- a glance, a hundred times a second, at the largest single process;
- a count, ten times a second, of all processes and of the files in memory, with each page taken once;
- the kernel's own high-water mark, less mapped files, which shows a peak that fell between two glances.
"""

import ctypes
import os
import re
import stat
import time
from contextlib import suppress

PAGE = os.sysconf("SC_PAGE_SIZE")
HUGE_PAGE = PAGE * PAGE // 8
MEGABYTE = 2**20
GLANCE_SECONDS = 0.01
COUNT_SECONDS = 0.1
REST = 50  # each measure rests for this many times as long as it took
SHARED_FOLDER = "/dev/shm/"
IN_MEMORY = (b"tmpfs", b"devtmpfs", b"ramfs")
MAPPING = re.compile(
    rb"^\w+-\w+ (\S+) \w+ (\w+):(\w+) (\d+) .*\n(?:.*\n)*?Pss: +(\d+) kB\n(?:.*\n)*?Anonymous: +(\d+)", re.M
)


def read(path: str) -> bytes:
    """Empty if the process has gone, or has closed itself to others."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def field(text: bytes, name: bytes) -> int:
    """The number after `name` in one of the kernel's tables, or 0."""
    words = text.partition(b"\n" + name)[2].split(None, 1)
    return int(words[0]) if words else 0


class Family:
    """The processes below `root`, or this one. Others are remembered, so that a later look does not read them."""

    def __init__(self, root: int | None = None) -> None:
        self._root = root or os.getpid()
        self._strangers: dict[int, int] = {}  # with the inode in /proc, since a number is used again

    def faults(self) -> dict[int, int]:
        """Each member, with its page faults and those of the children that it has reaped."""
        with os.scandir("/proc") as entries:
            inodes = {int(entry.name): entry.inode() for entry in entries if entry.name.isdigit()}
        self._strangers = {pid: inode for pid, inode in self._strangers.items() if inodes.get(pid) == inode}
        children: dict[int, list[int]] = {}
        faults = {}
        for pid in sorted(inodes.keys() - self._strangers.keys()):
            fields = read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
            if not fields:
                continue
            parent = int(fields[1])
            if parent == 0 or (parent in self._strangers and parent != self._root):
                self._strangers[pid] = inodes[pid]
            children.setdefault(parent, []).append(pid)
            faults[pid] = sum(map(int, fields[7:11]))
        members = children.pop(self._root, [])
        for pid in members:
            members += children.pop(pid, [])
        return {pid: faults[pid] for pid in members}


class Gauge:
    """One step's peak. `look` is to be called whenever the clock reaches `due`."""

    def __init__(self, family: Family, brokered: dict[bytes, int]) -> None:
        """`brokered` has the descriptors of the files that a broker holds for the step, as they come and go."""
        began = time.monotonic()
        self._family = family
        self._brokered = brokered
        self.due = began + GLANCE_SECONDS
        self._count_due = began + COUNT_SECONDS
        self._peak = 0
        self._largest = 0  # of one process, at the last glance
        self._mapped = 0  # the most that one process was seen to hold of files
        self._possible = 0  # the most that one process can have held between two glances
        self._high_water = 0  # of one process, as far as glances saw it
        self._faults = 0
        self._huge_faults = _huge_faults()
        self._shared_files: set[str] = set()

    @property
    def peak_mb(self) -> float:
        return self._peak / MEGABYTE

    def look(self) -> None:
        began = time.thread_time()
        faults = self._family.faults()
        self._allow_for(sum(faults.values()))
        statuses = dict(map(_status, faults))
        self._largest = 0
        for status in statuses.values():
            self._largest = max(self._largest, 1024 * field(status, b"RssAnon:"))
            self._mapped = max(self._mapped, 1024 * field(status, b"RssFile:"))
            self._high_water = max(self._high_water, 1024 * field(status, b"VmHWM:"))
        self._peak = max(self._peak, self._largest)
        self._largest += 1024 * max((field(status, b"RssShmem:") for status in statuses.values()), default=0)
        glanced = time.thread_time()
        if time.monotonic() >= self._count_due:
            self._peak = max(self._peak, self._count(statuses))
            self._count_due = time.monotonic() + max(COUNT_SECONDS, REST * (time.thread_time() - glanced))
        self.due = time.monotonic() + max(GLANCE_SECONDS, REST * (glanced - began))

    def finish(self, high_water: int = 0, faults: int = 0) -> None:
        """Takes the kernel's totals for the ended step: the most bytes of one process, and all page faults.

        That mark includes mapped files, which may have come and gone between two glances. But a fault brings in
        many pages of a file and only one of memory, so the faults bound how much of the mark was memory.
        """
        self._allow_for(faults)
        self._peak = max(self._peak, min(max(high_water, self._high_water) - self._mapped, self._possible))

    def _allow_for(self, faults: int) -> None:
        huge_faults = _huge_faults()
        grown = max(0, faults - self._faults) * PAGE + (huge_faults - self._huge_faults) * HUGE_PAGE
        self._possible = max(self._possible, self._largest + grown)
        self._faults = faults
        self._huge_faults = huge_faults

    def _count(self, statuses: dict[str, bytes]) -> int:
        outside = _memory_mounts("/proc/self")
        in_memory = {*outside, _nameless_device()}
        folders: dict[int, int] = {}
        for process in {_mount_namespace(process): process for process in statuses}.values():
            folders |= _own_folders(process, outside)
        files = self._held_files(list(statuses), in_memory - folders.keys())
        total = sum(folders.values()) + sum(files.values())
        for process, status in statuses.items():
            sizes = read(f"{process}/smaps_rollup")
            if b"Pss_Anon:" not in sizes:  # it has just ended, or has closed itself to others
                total += 1024 * (field(status, b"RssAnon:") + field(status, b"RssShmem:"))
                continue
            total += 1024 * (field(sizes, b"Pss_Anon:") + field(sizes, b"SwapPss:"))
            if field(sizes, b"Pss_Shmem:") or re.search(rb" .w.s ", read(f"{process}/maps")):
                total += _shared_pages(process, in_memory, folders, files)
        return total

    def _held_files(self, processes: list[str], in_memory: set[int]) -> dict[tuple[int, int], int]:
        """Sizes by device and inode: open files that have no name, and those that it wrote to /dev/shm."""
        found = [os.fstat(descriptor) for descriptor in self._brokered.values()]
        for process in processes:
            for descriptor in _descriptors(process):
                with suppress(OSError):
                    target = os.readlink(descriptor)
                    if target.endswith(" (deleted)"):
                        found.append(os.stat(descriptor))
                    elif target.startswith(SHARED_FOLDER) and _writes_to(descriptor, target):
                        self._shared_files.add(target)
        for path in self._shared_files:
            with suppress(OSError):
                found.append(os.lstat(path))
        return {
            (file.st_dev, file.st_ino): 512 * file.st_blocks for file in found if file.st_dev in in_memory
        }


def _status(pid: int) -> tuple[str, bytes]:
    """A process's folder in /proc and its status. Once its first thread has ended, only another's tells."""
    status = read(f"/proc/{pid}/status")
    if b"RssAnon:" not in status:
        with suppress(OSError, IndexError):  # it may end meanwhile
            pid = int(os.listdir(f"/proc/{pid}/task")[-1])
            status = read(f"/proc/{pid}/status")
    return f"/proc/{pid}", status


def _huge_faults() -> int:
    """Those of the whole machine: the kernel does not keep them by process."""
    return field(read("/proc/vmstat"), b"thp_fault_alloc ")


def _descriptors(process: str) -> list[str]:
    try:
        return [f"{process}/fd/{number}" for number in os.listdir(f"{process}/fd")]
    except OSError:
        return []


def _writes_to(descriptor: str, path: str) -> bool:
    return bool(os.lstat(descriptor).st_mode & stat.S_IWUSR) and os.path.samefile(descriptor, path)


def _mount_namespace(process: str) -> str:
    try:
        return os.readlink(f"{process}/ns/mnt")
    except OSError:
        return ""


def _nameless_device() -> int:
    """The one that holds every memfd and all other shared memory that has no folder."""
    with open(ctypes.CDLL(None).memfd_create(b"", 0), "rb") as file:
        return os.fstat(file.fileno()).st_dev


def _memory_mounts(process: str) -> dict[int, str]:
    """Where each file system that lives in memory is mounted, by its device."""
    mounts = {}
    for line in read(f"{process}/mountinfo").splitlines():
        if line.partition(b" - ")[2].split()[0] in IN_MEMORY:
            _, _, device, _, place, *_ = line.split(b" ")
            place = re.sub(rb"\\(\d{3})", lambda escape: bytes([int(escape[1], 8)]), place)
            mounts[os.makedev(*map(int, device.split(b":")))] = os.fsdecode(place)
    return mounts


def _own_folders(process: str, outside: dict[int, str]) -> dict[int, int]:
    """The bytes in each such file system that only the sandbox has, as bubblewrap's /tmp and /dev/shm."""
    used = {}
    for device, place in _memory_mounts(process).items():
        with suppress(OSError):
            if device not in outside and os.stat(f"{process}/root{place}").st_dev == device:
                room = os.statvfs(f"{process}/root{place}")
                used[device] = (room.f_blocks - room.f_bfree) * room.f_frsize
    return used


def _shared_pages(
    process: str, in_memory: set[int], folders: dict[int, int], files: dict[tuple[int, int], int]
) -> int:
    """Its part of shared memory and of files mapped for writing, less the folders and files counted whole."""
    total = 0
    for mode, major, minor, inode, part, own in MAPPING.findall(read(f"{process}/smaps")):
        device = os.makedev(int(major, 16), int(minor, 16))
        if folders.get(device) or (device, int(inode)) in files:
            continue
        if device in in_memory or device in folders or re.fullmatch(rb".w.s", mode):
            total += 1024 * max(0, int(part) - int(own))
    return total
