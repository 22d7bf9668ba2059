import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# No deadline: the first example of a test may compile a kernel.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def assets():
    """The folder of test models and photos, which are not ours to ship."""
    if not os.environ.get("BOXCULL_ASSETS"):
        pytest.skip("BOXCULL_ASSETS does not name the folder of test models and photos")
    return Path(os.environ["BOXCULL_ASSETS"]).resolve()
