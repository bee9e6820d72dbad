"""A web server on this machine's loopback address, in a thread."""

import errno
import socket
import threading
from contextlib import suppress
from typing import Any

from flask import Flask
from waitress import create_server, wasyncore

from noiseperf.errors import InputError

HOST = "127.0.0.1"
LARGEST_REQUEST = 2**20  # bytes


def listening(port: int, usual: int = 0) -> socket.socket:
    """Port 0 is the `usual` one if that is free, and else any."""
    if usual and not port:
        with suppress(InputError):
            return listening(usual)
    if not 0 <= port < 2**16:
        raise InputError(f"the port is {port}; give one from 1 to 65535, or none for any free one")
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        busy = error.errno == errno.EADDRINUSE
        fault = "is in use by another program" if busy else "is not open to you"
        raise InputError(
            f"port {port} {fault}; name another with --port, or leave that out for any free one"
        ) from None


class Server:
    def __init__(self, app: Flask, listener: socket.socket) -> None:
        self._channels: dict[int, Any] = {}
        self._server = create_server(
            app,
            self._channels,
            sockets=[listener],
            threads=8,
            max_request_body_size=LARGEST_REQUEST,
        )
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="noiseperf-page", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while not self._closing.is_set():
            wasyncore.loop(use_poll=True, map=self._channels, count=1)

    def close(self) -> None:
        """Requests in hand are answered first. No socket closes while a thread may use it."""
        self._server.task_dispatcher.shutdown()
        self._closing.set()
        self._server.trigger.pull_trigger()
        self._thread.join()
        wasyncore.close_all(self._channels)
