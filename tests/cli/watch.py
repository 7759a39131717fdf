"""watch.py PATH...: prints "ready", and then "EVENT PATH" for each inotify event."""

import ctypes
import os
import struct
import sys

NAMES = {
    0x2: "modify", 0x4: "attrib", 0x8: "close_write", 0x40: "moved_from", 0x80: "moved_to",
    0x100: "create", 0x200: "delete", 0x400: "delete_self", 0x4000: "overflow",
}
IS_DIR = 0x40000000
HEADER = struct.Struct("iIII")

libc = ctypes.CDLL(None)
fd = libc.inotify_init()
paths = {libc.inotify_add_watch(fd, os.fsencode(path), sum(NAMES)): path for path in sys.argv[1:]}
assert -1 not in paths
print("ready", flush=True)
while True:
    data = os.read(fd, 1 << 20)
    at = 0
    while at < len(data):
        watch, mask, _, size = HEADER.unpack_from(data, at)
        at += HEADER.size + size
        name = os.fsdecode(data[at - size:at].rstrip(b"\0"))
        path = os.path.normpath(os.path.join(paths.get(watch, ""), name))
        for bit, event in NAMES.items():
            if mask & bit:
                print(event, path + ("/" if mask & IS_DIR else ""))
    sys.stdout.flush()
