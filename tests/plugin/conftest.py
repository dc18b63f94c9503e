import npe2
import pytest


@pytest.fixture(scope="session", autouse=True)
def installed_plugins():
    """A viewer without a window does not look for plugins by itself."""
    npe2.PluginManager.instance().discover()
