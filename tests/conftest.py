import signal
from pathlib import Path

import pytest


@pytest.fixture(autouse=True, scope="session")
def _interruptible():
    """A shell ignores Ctrl-C in its background jobs, and the tests that send it would never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def public_data():
    """The folder of public data sets beside the checkout. Tests that need it skip without it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return folder
