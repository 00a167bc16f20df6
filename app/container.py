"""How the machine that runs a container looks from inside it.

Docker passes on a call to a published port from the container's gateway, so that call is not from loopback. Docker
Desktop does the same with calls from the network, so the gateway means "this machine" only if the port is published on
loopback. Other containers, and neighbours that route straight to this one, keep their own addresses.
"""

import platform
import sys
from ipaddress import IPv4Address
from pathlib import Path

ROUTES = Path("/proc/net/route")
IMAGE_MARK = Path("/etc/fitline-image")  # the Dockerfile makes it. Unlike a variable, it is not copied by mistake
_ANYWHERE = "00000000"
_DOCKER_DESKTOP_HOST = "192.168.65.1"  # as seen from its virtual machine, which is built with LinuxKit


def host_addresses() -> set[str]:
    """The addresses from which calls to a published port arrive."""
    addresses = {_DOCKER_DESKTOP_HOST} if "linuxkit" in platform.release() else set()
    _heading, *routes = ROUTES.read_text().splitlines()
    for route in routes:
        _interface, destination, gateway, *_ = route.split()
        if destination == _ANYWHERE:
            packed = int(gateway, 16).to_bytes(4, sys.byteorder)
            addresses.add(str(IPv4Address(packed)))
    return addresses
