import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def test_data():
    if not (folder := os.environ.get("HANDRAIL_TEST_DATA")):
        pytest.skip("HANDRAIL_TEST_DATA is not set")
    return Path(folder)
