"""The Linux system calls that Python has no function for."""

import ctypes
import os
from functools import cache

CAP_SETPCAP, CAP_SYS_ADMIN = 8, 21
# With these, root could undo a sandbox or change the machine past it. It keeps the rest, such as changing its user.
DANGEROUS_CAPABILITIES = {
    2: "CAP_DAC_READ_SEARCH",
    9: "CAP_LINUX_IMMUTABLE",
    12: "CAP_NET_ADMIN",
    16: "CAP_SYS_MODULE",
    17: "CAP_SYS_RAWIO",
    CAP_SYS_ADMIN: "CAP_SYS_ADMIN",
    22: "CAP_SYS_BOOT",
    25: "CAP_SYS_TIME",
    27: "CAP_MKNOD",
}
_PR_CAPBSET_DROP = 24
_CAPABILITY_VERSION = 0x20080522
_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: object) -> int:
    """Raises OSError."""
    widened = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result: int = getattr(_libc, function)(*widened)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


@cache
def has_capability(number: int) -> bool:
    return bool(_capabilities()[1][0] >> number & 1)


def drop_capabilities(*, but_for_next_program: bool = False, also: tuple[int, ...] = ()) -> None:
    """Take the dangerous ones out of the bounding set, from which root would get them back at each exec.

    Getting them back, even to lose them at once, would switch address randomisation on again.
    """
    header, sets = _capabilities()
    if not sets[0] >> CAP_SETPCAP & 1:
        return
    # The three sets are effective, permitted and inheritable. Root's next program gets the inheritable ones.
    sets[2] = sets[1] if but_for_next_program else 0
    call("capset", header, sets)
    for number in (*DANGEROUS_CAPABILITIES, *also):
        _libc.prctl(_PR_CAPBSET_DROP, ctypes.c_long(number), 0, 0, 0)  # An old kernel lacks some.


def _capabilities() -> tuple["ctypes.Array[ctypes.c_uint32]", "ctypes.Array[ctypes.c_uint32]"]:
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    call("capget", header, sets)
    return header, sets
