"""Linux's Landlock, with which a process gives up files and TCP for good. It needs no program and no privilege."""

import ctypes
import os
import stat
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH, _NO_NEW_PRIVILEGES = 1, 1, 38
_EXECUTE, _READ_FILE, _READ_FOLDER = 1, 4, 8
_FILE_RIGHTS_BY_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}  # and 16 since
_TCP, _SIGNALS_AND_ABSTRACT_SOCKETS = 3, 3

# Libraries, fonts, time zones, and how much of the machine there is.
_SYSTEM = """
/usr /lib /lib64 /nix/store /etc/ld.so.cache /etc/fonts /etc/localtime /etc/timezone ~/.fonts ~/.local/share/fonts
/proc/self /proc/cpuinfo /proc/meminfo /sys/devices/system/cpu /sys/fs/cgroup /dev/null /dev/urandom
"""


def restrict(inputs: Iterable[int]) -> bool:
    """Leave this process its code and `inputs` to read, and its working folder to write. False if Linux cannot.

    Call it before any thread starts.
    """
    libc = ctypes.CDLL(None)

    def call(*words: int | bytes | None) -> int:
        return int(libc.syscall(*(ctypes.c_long(word) if isinstance(word, int) else word for word in words)))

    if sys.platform != "linux" or (version := call(_CREATE_RULESET, None, 0, _ASK_VERSION)) < 1:
        return False
    everything = (1 << _FILE_RIGHTS_BY_VERSION.get(version, 16)) - 1
    denied = struct.pack("QQQ", everything, _TCP * (version >= 4), _SIGNALS_AND_ABSTRACT_SOCKETS * (version >= 6))
    ruleset = call(_CREATE_RULESET, denied, len(denied), 0)

    def allow(path: str, rights: int) -> None:
        with suppress(OSError):  # each system has only some of them
            target = os.open(os.path.expanduser(path), os.O_PATH)
            rights = rights if stat.S_ISDIR(os.fstat(target).st_mode) else _READ_FILE
            call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, target), 0)
            os.close(target)

    code = (sys.prefix, sys.base_prefix, str(Path(__file__).parents[1]), *sys.path)
    libraries = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    for path in (*_SYSTEM.split(), *code, *libraries, *(f"/proc/self/fd/{one}" for one in inputs)):
        allow(path, _READ_FILE | _READ_FOLDER)
    allow(".", everything & ~_EXECUTE)
    libc.prctl(*map(ctypes.c_ulong, (_NO_NEW_PRIVILEGES, 1, 0, 0, 0)))
    return call(_RESTRICT_SELF, ruleset, 0) == 0
