import os

import pytest


@pytest.fixture(autouse=True)
def _own_environment():
    """Attaching a process isolates this one, which must not reach the tests that follow."""
    before = dict(os.environ)
    yield
    os.environ.clear()
    os.environ.update(before)
