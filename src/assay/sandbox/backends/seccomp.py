"""The system-call filters that close what Landlock and namespaces leave open, as classic BPF."""

import errno
import functools
import os
import platform
import signal
import struct
from collections.abc import Iterable
from socket import AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, IPPROTO_TCP, MSG_FASTOPEN, SOCK_STREAM
from typing import Literal, NamedTuple

Network = Literal["none", "loopback", "door", "all"]
Limit = tuple[str, int, int, tuple[int, ...]]  # call, argument, mask, the values that are allowed

ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
CALLS: dict[str, tuple[int | None, int | None]] = {  # on x86_64, on aarch64
    "socket": (41, 198),
    "sendto": (44, 206),
    "sendmsg": (46, 211),
    "sendmmsg": (307, 269),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "prlimit64": (302, 261),
    "setpriority": (141, 140),
    "sched_setscheduler": (144, 119),
    "sched_setattr": (314, 274),
    "ioprio_set": (251, 30),
    "io_uring_setup": (425, 425),
    "seccomp": (317, 277),
    "shmget": (29, 194),
    "shmat": (30, 196),
    "shmctl": (31, 195),
    "semget": (64, 190),
    "semop": (65, 193),
    "semctl": (66, 191),
    "semtimedop": (220, 192),
    "msgget": (68, 186),
    "msgsnd": (69, 189),
    "msgrcv": (70, 188),
    "msgctl": (71, 187),
    "mq_open": (240, 180),
    "mq_unlink": (241, 181),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "setxattrat": (463, 463),
    "kill": (62, 129),
    "tkill": (200, 130),
    "tgkill": (234, 131),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "pidfd_send_signal": (424, 424),
    "fcntl": (72, 25),
    "sched_setaffinity": (203, 122),
    "open": (2, None),
    "openat": (257, 56),
    "link": (86, None),
    "linkat": (None, 37),  # the C library makes shared memory with the older call, where there is one
    "unlink": (87, None),
    "unlinkat": (None, 35),
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "utimensat": (280, 88),
    "truncate": (76, 45),
    "openat2": (437, 437),
}
LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
ALLOW, FAIL, WHOLE, X32_CALLS = 0x7FFF0000, 0x00050000, 0xFFFFFFFF, 0x40000000
TO_BROKER, SET_SIGNAL = 0x7FC00000, 10

KEYS = ("add_key", "request_key", "keyctl")  # the key rings hold the user's credentials
ABSENT = (*KEYS, "io_uring_setup")  # io_uring would make sockets unseen by the filter
LIMITED: dict[Network, list[Limit]] = {
    "all": [],
    "none": [("socket", 0, WHOLE, (AF_UNIX, AF_NETLINK))],
    # In a network of its own. Other families, as that of virtual machines, would lead out of it.
    "loopback": [("socket", 0, WHOLE, (AF_UNIX, AF_NETLINK, AF_INET, AF_INET6))],
    # Landlock's port rule sees only plain TCP that is opened with connect().
    "door": [
        ("socket", 0, WHOLE, (AF_UNIX, AF_INET)),
        ("socket", 1, 0xF, (SOCK_STREAM,)),
        ("socket", 2, WHOLE, (0, IPPROTO_TCP)),
        ("sendto", 3, MSG_FASTOPEN, (0,)),
        ("sendmsg", 2, MSG_FASTOPEN, (0,)),
        ("sendmmsg", 3, MSG_FASTOPEN, (0,)),
    ],
}
# A step may lower its own limits and priority. Those of its supervisor would pass to the steps that follow it.
ONLY_ITSELF: list[Limit] = [
    ("prlimit64", 0, WHOLE, (0,)),
    ("setpriority", 0, WHOLE, (0,)),
    ("setpriority", 1, WHOLE, (0,)),
    ("sched_setscheduler", 0, WHOLE, (0,)),
    ("sched_setattr", 0, WHOLE, (0,)),
    ("ioprio_set", 0, WHOLE, (1,)),
    ("ioprio_set", 1, WHOLE, (0,)),
]
# What these make outlasts the step, unless it has a namespace for them, as it has with its own loopback.
LASTING: tuple[str, ...] = ("shmget", "shmat", "shmctl", "semget", "semop", "semctl", "semtimedop")
LASTING += ("msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink")


class CallRule(NamedTuple):
    """What becomes of a call, if its masked argument has this value. The first rule that fits decides."""

    call: str
    action: int
    argument: int = 0
    mask: int = 0
    value: int = 0


# An extended attribute on a folder would carry notes to the next run. Programs expect disks that have none.
NO_ATTRIBUTES = [
    CallRule(call, FAIL | errno.ENOTSUP) for call in ("setxattr", "lsetxattr", "fsetxattr", "setxattrat")
]
# Where Landlock lets a step signal its supervisor, it must not feign a pause, and so earn a repeat.
SIGNAL_ARGUMENTS = {"kill": 1, "tkill": 1, "tgkill": 2, "rt_sigqueueinfo": 1, "rt_tgsigqueueinfo": 2}
SIGNAL_ARGUMENTS |= {"pidfd_send_signal": 1}
NO_PAUSES = [
    CallRule(call, FAIL | errno.EPERM, argument, WHOLE, number)
    for call, argument in SIGNAL_ARGUMENTS.items()
    for number in (signal.SIGCONT, signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
]
NO_PAUSES += [CallRule("fcntl", FAIL | errno.EPERM, 1, WHOLE, SET_SIGNAL)]
METADATA = ("chmod", "fchmod", "fchmodat", "fchmodat2", "utime", "utimes", "futimesat", "utimensat")
BROKERED = [
    *(CallRule(call, TO_BROKER) for call in METADATA),
    CallRule("sched_setaffinity", ALLOW, 0, WHOLE, 0),
    CallRule("sched_setaffinity", TO_BROKER),
]
# A filter cannot read a path, so it goes by the flags with which shared memory is opened.
BROKERED_MEMORY = [CallRule(call, TO_BROKER) for call in ("link", "linkat", "unlink", "unlinkat")]
BROKERED_MEMORY += [
    CallRule(call, TO_BROKER, argument, mask, value)
    for call, argument in (("open", 1), ("openat", 2))
    for mask, value in ((os.O_RDWR, os.O_RDWR), (os.O_NOFOLLOW | os.O_DIRECTORY | os.O_PATH, os.O_NOFOLLOW))
]

# For a Landlock that does not guard a file's length. Without leave to write, O_TRUNC would still empty it.
BROKERED_LENGTHS = [CallRule("truncate", TO_BROKER), CallRule("openat2", FAIL | errno.ENOSYS)]
BROKERED_LENGTHS += [
    CallRule(call, FAIL | errno.EACCES, argument, os.O_TRUNC | os.O_ACCMODE, os.O_TRUNC | mode)
    for call, argument in (("open", 1), ("openat", 2))
    for mode in (os.O_RDONLY, os.O_ACCMODE)
]


def _op(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


@functools.cache
def numbers() -> dict[str, int]:
    """Of the calls that this kind of processor has."""
    column = list(ARCHITECTURES).index(platform.machine())
    found = {call: pair[column] for call, pair in CALLS.items()}
    return {call: number for call, number in found.items() if number is not None}


@functools.cache
def for_landlock(network: Network, signals_confined: bool) -> bytes:
    missing = ABSENT if network == "loopback" else (*ABSENT, *LASTING)
    rules = NO_ATTRIBUTES if signals_confined else [*NO_ATTRIBUTES, *NO_PAUSES]
    return _compiled(missing, (*ONLY_ITSELF, *LIMITED[network]), rules)


@functools.cache
def for_broker(shared_memory: bool, lengths: bool) -> bytes:
    rules = list(BROKERED)
    if lengths:
        rules += BROKERED_LENGTHS
    if shared_memory:
        rules += BROKERED_MEMORY
    return _compiled((), (), rules)


@functools.cache
def for_bubblewrap() -> bytes:
    return _compiled(KEYS, (), NO_ATTRIBUTES)


def _compiled(missing: Iterable[str], limits: Iterable[Limit], rules: Iterable[CallRule]) -> bytes:
    machine = platform.machine()
    absent = _op(RETURN, FAIL | errno.ENOSYS)
    code = [_op(LOAD, 4), _op(IF_EQUAL, ARCHITECTURES[machine], 1), absent]
    code += [_op(LOAD, 0), _op(IF_AT_LEAST, X32_CALLS, 0, 1), absent]
    for call in missing:
        code += [_op(IF_EQUAL, numbers()[call], 0, 1), absent]
    for call, argument, mask, allowed in limits:
        test = [_op(LOAD, 16 + 8 * argument), _op(AND, mask)]
        test += [_op(IF_EQUAL, value, len(allowed) - at) for at, value in enumerate(allowed)]
        # As on a kernel without that family: programs expect it, and it cannot be taken for a hidden file.
        refusal = errno.EAFNOSUPPORT if (call, argument) == ("socket", 0) else errno.EACCES
        test.append(_op(RETURN, FAIL | refusal))
        code += [_op(LOAD, 0), _op(IF_EQUAL, numbers()[call], 0, len(test)), *test]
    for rule in rules:
        if rule.call in numbers():
            test = [_op(LOAD, 16 + 8 * rule.argument), _op(AND, rule.mask), _op(IF_EQUAL, rule.value, 0, 1)]
            test.append(_op(RETURN, rule.action))
            code += [_op(LOAD, 0), _op(IF_EQUAL, numbers()[rule.call], 0, len(test)), *test]
    return b"".join([*code, _op(RETURN, ALLOW)])
