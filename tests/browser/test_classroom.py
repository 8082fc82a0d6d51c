import os
import shutil
import subprocess
import sys

import pytest

from tests.browser.classroom import HOST
from tests.serving import CHROMIUM
from tests.shared import PROJECT, absent

_UNSHARE = ["unshare", "--map-root-user", "--net", "sh", "-ec"]
_NETWORK = f"""
ip link set lo up
ip link add room type veth peer name door
ip address add {HOST}/24 dev room
ip link set room up
ip link set door up
"""


def test_a_classroom_has_uploads_of_its_own_and_no_local_paths_or_backend():
    if CHROMIUM is None:
        absent("chromium is not on PATH")
    if not shutil.which("unshare") or subprocess.run([*_UNSHARE, _NETWORK], capture_output=True).returncode:
        pytest.skip("a network namespace cannot be made here")
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    command = [*_UNSHARE, f'{_NETWORK}exec "$0" -m tests.browser.classroom', sys.executable]
    finished = subprocess.run(command, cwd=PROJECT, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr[-3000:]
