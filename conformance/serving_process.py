"""Runs `skerry serve` on loopback, for the checks and the benchmark of serving."""

import contextlib
import dataclasses
import signal
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator

START_SECONDS = 120
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclasses.dataclass
class Server:
    pid: int
    grpc: str
    rest: str

    def fetch(self, path: str, body: bytes | None = None) -> bytes:
        with OPENER.open(f"http://{self.rest}{path}", body) as response:
            return response.read()


def free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


@contextlib.contextmanager
def serving(skerry: list[str], *flags: str, stop: signal.Signals = signal.SIGTERM) -> Iterator[Server]:
    """Yield a server once it is ready. Afterwards it must drain, and exit with 0."""
    grpc_port, rest_port = free_ports()
    fixed = ["--host=127.0.0.1", f"--port={grpc_port}", f"--rest_api_port={rest_port}", "--settle=0", "--log-level=warn"]
    with subprocess.Popen([*skerry, "serve", *fixed, *flags]) as process:
        try:
            server = Server(process.pid, f"127.0.0.1:{grpc_port}", f"127.0.0.1:{rest_port}")
            await_ready(server, process)
            yield server
        finally:
            process.send_signal(stop)
    if process.returncode != 0:
        raise SystemExit(f"the server exited with {process.returncode}")


def await_ready(server: Server, process: subprocess.Popen) -> None:
    end = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < end:
        with contextlib.suppress(OSError):
            server.fetch("/v2/health/ready")
            return
        time.sleep(0.05)
    raise SystemExit("the server never became ready")
