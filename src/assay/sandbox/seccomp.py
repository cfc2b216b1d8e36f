"""The system-call filters that close what Landlock and namespaces leave open, as classic BPF."""

import errno
import functools
import platform
import struct
from collections.abc import Iterable
from socket import AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, IPPROTO_TCP, MSG_FASTOPEN, SOCK_STREAM
from typing import Literal

Network = Literal["none", "loopback", "door", "all"]
Limit = tuple[str, int, int, tuple[int, ...]]  # call, argument, mask, the values that are allowed

ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
CALLS = {  # on x86_64, on aarch64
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
}
LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
ALLOW, FAIL, WHOLE, X32_CALLS = 0x7FFF0000, 0x00050000, 0xFFFFFFFF, 0x40000000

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
# A step may lower its own limits and priority. Those of its warden would pass to the steps that follow it.
ONLY_ITSELF: list[Limit] = [
    ("prlimit64", 0, WHOLE, (0,)),
    ("setpriority", 0, WHOLE, (0,)),
    ("setpriority", 1, WHOLE, (0,)),
    ("sched_setscheduler", 0, WHOLE, (0,)),
    ("sched_setattr", 0, WHOLE, (0,)),
    ("ioprio_set", 0, WHOLE, (1,)),
    ("ioprio_set", 1, WHOLE, (0,)),
]


def _op(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


@functools.cache
def program(network: Network) -> bytes:
    return _compiled(ABSENT, (*ONLY_ITSELF, *LIMITED[network]))


@functools.cache
def without_keys() -> bytes:
    return _compiled(KEYS, ())


def _compiled(missing: Iterable[str], limits: Iterable[Limit]) -> bytes:
    machine = platform.machine()
    numbers = {call: pair[list(ARCHITECTURES).index(machine)] for call, pair in CALLS.items()}
    absent = _op(RETURN, FAIL | errno.ENOSYS)
    code = [_op(LOAD, 4), _op(IF_EQUAL, ARCHITECTURES[machine], 1), absent]
    code += [_op(LOAD, 0), _op(IF_AT_LEAST, X32_CALLS, 0, 1), absent]
    for call in missing:
        code += [_op(IF_EQUAL, numbers[call], 0, 1), absent]
    for call, argument, mask, allowed in limits:
        test = [_op(LOAD, 16 + 8 * argument), _op(AND, mask)]
        test += [_op(IF_EQUAL, value, len(allowed) - at) for at, value in enumerate(allowed)]
        # As on a kernel without that family: programs expect it, and it cannot be taken for a hidden file.
        refusal = errno.EAFNOSUPPORT if (call, argument) == ("socket", 0) else errno.EACCES
        test.append(_op(RETURN, FAIL | refusal))
        code += [_op(LOAD, 0), _op(IF_EQUAL, numbers[call], 0, len(test)), *test]
    return b"".join([*code, _op(RETURN, ALLOW)])
