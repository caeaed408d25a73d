"""A real redis-server on loopback."""

import shutil
import socket
import subprocess
import time

import pytest

PASSWORD = "s3cret-word"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=60):
    """The first true result of `condition`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)
    return result


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class RedisServer:
    def __init__(self, folder):
        if not shutil.which("redis-server"):
            pytest.skip("redis-server is not on PATH")
        self.port = free_port()
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"
        options = f"--bind 127.0.0.1 --port {self.port} --requirepass {PASSWORD}".split()
        self.process = subprocess.Popen(
            ["redis-server", *options, "--save", ""], cwd=folder, stdout=subprocess.DEVNULL
        )
        wait_for(lambda: listens(self.port))

    def client(self):
        import redis

        return redis.Redis.from_url(self.url)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()
