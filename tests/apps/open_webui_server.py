"""Runs Open WebUI's server on a socket that it inherits, and lets it reach only loopback.

The arguments are the socket's descriptor, and a file that lists each other host that it asked for.
"""

import socket
import sys
from pathlib import Path

import uvicorn

DESCRIPTOR, STRAYS = sys.argv[1:]


@sys.addaudithook
def allow_only_loopback(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1"):
        with Path(STRAYS).open("a") as strays:
            print(host, file=strays)
        raise socket.gaierror("Only loopback may be dialled.")


# uvloop would open its connections where the hook cannot see them.
config = uvicorn.Config("open_webui.main:app", loop="asyncio")
uvicorn.Server(config).run([socket.socket(fileno=int(DESCRIPTOR))])
