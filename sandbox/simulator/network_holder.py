"""Holds a private network open, and hands out sockets in it over its standard input."""

import ctypes
import fcntl
import os
import socket
import struct
import sys

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 1

if sys.platform != "linux":
    sys.exit("it needs Linux")
if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWUSER | CLONE_NEWNET):
    sys.exit(f"user namespaces are not allowed ({os.strerror(ctypes.get_errno())})")

channel = socket.socket(fileno=0)
with socket.socket(type=socket.SOCK_DGRAM) as name_server:
    try:
        fcntl.ioctl(name_server, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    except OSError as error:
        sys.exit(f"user namespaces are restricted ({error.strerror})")
    name_server.bind(("127.0.0.1", 53))
    socket.send_fds(channel, [b"."], [name_server.fileno()])
while channel.recv(1):
    with socket.socket() as connection:
        socket.send_fds(channel, [b"."], [connection.fileno()])
