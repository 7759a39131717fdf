"""dead_mount.py DIR [--mute]: a FUSE mount with one file, which stops answering while DIR.dead exists.

Like sshfs, it takes each request even then, so that no signal ends the wait. It writes DIR.asked
when it holds one back. With --mute it never even reads one.
"""

import errno
import os
import select
import signal
import socket
import struct
import subprocess
import sys

LOOKUP, FORGET, GETATTR, OPEN, READ, STATFS, RELEASE, FLUSH = 1, 2, 3, 14, 15, 17, 18, 25
INIT, OPENDIR, READDIR, RELEASEDIR, INTERRUPT, BATCH_FORGET = 26, 27, 28, 29, 36, 42
DATA = b"remote\n".ljust(1 << 20)
DIRECT_IO = 1


def attributes(node):
    mode, links = (0o40755, 2) if node == 1 else (0o100644, 1)
    return struct.pack("QQ44xIIII12x", node, len(DATA), mode, links, os.getuid(), os.getgid())


def answer(code, node, body):
    if code == INIT:
        return struct.pack("II12xI40x", 7, 26, 4096)
    if code == LOOKUP:
        return struct.pack("Q32x", 2) + attributes(2) if body == b"file\0" else -errno.ENOENT
    if code == GETATTR:
        return bytes(16) + attributes(node)
    if code in (OPEN, OPENDIR):
        return struct.pack("QI4x", 0, DIRECT_IO if code == OPEN else 0)
    if code in (READ, READDIR):
        offset, size = struct.unpack_from("8xQI", body)
        listing = struct.pack("QQII8s", 2, 32, 4, 8, b"file")
        return (DATA if code == READ else listing)[offset : offset + size]
    return {STATFS: bytes(80), RELEASE: b"", RELEASEDIR: b"", FLUSH: b""}.get(code, -errno.ENOSYS)


def reply(device, request):
    code, unique, node = struct.unpack_from("4xIQQ", request)
    if code in (FORGET, BATCH_FORGET, INTERRUPT):
        return
    result = answer(code, node, request[40:])
    error, body = (result, b"") if isinstance(result, int) else (0, result)
    os.write(device, struct.pack("IiQ", 16 + len(body), error, unique) + body)


def main(place, *options):
    ours, theirs = socket.socketpair()
    subprocess.run(["fusermount3", "--", place], check=True, pass_fds=[theirs.fileno()],
                   env=dict(os.environ, _FUSE_COMMFD=str(theirs.fileno())))
    device = socket.recv_fds(ours, 1, 1)[1][0]
    open(place + ".up", "w").close()
    if options:
        signal.pause()
    waiting = []
    while True:
        if select.select([device], [], [], 0.05)[0]:
            waiting.append(os.read(device, 1 << 17))
        while waiting and not os.path.exists(place + ".dead"):
            reply(device, waiting.pop(0))
        if waiting:
            open(place + ".asked", "a").close()


main(*sys.argv[1:])
