import os
from pathlib import Path

import pytest

os.environ["NAPARI_CONFIG"] = ""  # neither read nor change the user's napari settings

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def data():
    """The folder of real images, which is kept beside the checkout and never inside it."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real images in ../shared/data")
    return SHARED / "data"
