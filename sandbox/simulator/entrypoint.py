"""Runs first inside bubblewrap: takes the command over a socket, and becomes it.

Command and variables thereby stay out of the host's process list, and out of bubblewrap itself.
"""

import json
import os
import resource
import signal
import sys

LIMITS = {
    resource.RLIMIT_CORE: 0,
    resource.RLIMIT_DATA: 8 * 2**30,
    resource.RLIMIT_FSIZE: 2**30,
    resource.RLIMIT_NPROC: 4096,
}

channel = int(sys.argv[1])
os.set_inheritable(channel, False)  # Its closing tells the node that the command has taken over.
with open(channel, "rb", closefd=False) as lines:
    request = json.loads(lines.readline())
for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
for limit, value in LIMITS.items():
    ceiling = resource.getrlimit(limit)[1]
    if ceiling == resource.RLIM_INFINITY or value < ceiling:
        resource.setrlimit(limit, (value, value))

os.write(channel, b".")
command = request["command"]
try:
    os.makedirs(request["folder"], exist_ok=True)  # noqa: PTH103
    os.chdir(request["folder"])
    os.execvpe(command[0], command, request["env"])
except FileNotFoundError:
    os.write(channel, f'exec: "{command[0]}": executable file not found in $PATH'.encode())
except (OSError, ValueError) as error:
    os.write(channel, f'exec: "{command[0]}": {error}'.encode())
sys.exit(128)
