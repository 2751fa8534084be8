"""Needs a Docker engine, and the image: `docker build --tag fencepost:local .` in the checkout."""

import json
import subprocess
from collections.abc import Iterator
from urllib.request import urlopen

import pytest
from testcontainers.core.container import DockerContainer
from testcontainers.core.wait_strategies import HttpWaitStrategy

CONTROL_PORT = 9080
NODE_PORTS = {1: 9092, 2: 9093, 3: 9094}


@pytest.fixture
def bootstrap_servers() -> Iterator[str]:
    container = (
        DockerContainer("fencepost:local")
        .with_exposed_ports(CONTROL_PORT, *NODE_PORTS.values())
        # The engine need not be on this machine.
        .with_env("FENCEPOST_CONTROL_ALLOW_HOST", "*")
        .waiting_for(HttpWaitStrategy(CONTROL_PORT, "/health"))
    )

    def mapped(port: int) -> str:
        return f"{container.get_container_host_ip()}:{container.get_exposed_port(port)}"

    with container:
        for node, port in NODE_PORTS.items():
            body = json.dumps({"node": node, "address": mapped(port)}).encode()
            urlopen(f"http://{mapped(CONTROL_PORT)}/api/advertise", body).close()
        yield ",".join(map(mapped, NODE_PORTS.values()))


@pytest.mark.parametrize("story", ["eos-fencing", "concurrent-txn-lso"])
def test_a_story_holds_through_mapped_ports(bootstrap_servers: str, story: str) -> None:
    subprocess.run(["fencepost", "run", story, "--bootstrap-server", bootstrap_servers], check=True)
