"""What the app offers depends on where it listens. No server is started here."""

from types import SimpleNamespace

import pytest
import streamlit as st

from opscope_app.web.opening import local_collection
from tests.shared import SAMPLES


@pytest.mark.parametrize(
    ("address", "host", "is_allowed"),
    [
        ("127.0.0.1", "127.0.0.1:8501", True),
        ("::1", "localhost:8501", True),
        ("0.0.0.0", "localhost:8501", False),
        (None, "localhost:8501", False),
        ("192.0.2.7", "192.0.2.7:8501", False),
        ("127.0.0.1", "behind-a-proxy.example", False),
    ],
)
def test_local_paths_are_offered_on_loopback_alone(monkeypatch, address, host, is_allowed):
    monkeypatch.setattr(st, "context", SimpleNamespace(headers={"Host": host}))
    monkeypatch.setattr(st, "get_option", {"server.address": address}.get)
    assert bool(local_collection(str(SAMPLES)).files) is is_allowed
