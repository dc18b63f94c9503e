import shlex
import socket
from types import SimpleNamespace

import pytest

from napari_hetero.cli import main
from tests.cli.helpers import save, scan, snapshot


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test runs in a folder that holds in.nii.gz."""
    monkeypatch.chdir(tmp_path)
    save("in.nii.gz", scan())
    return tmp_path


@pytest.fixture
def run(capsys):
    """Run a command line, then any further words, and check the exit status."""

    def run(line, *more, status=0):
        with pytest.raises(SystemExit) as stop:
            main([*shlex.split(line), *map(str, more)])
        out, err = capsys.readouterr()
        assert stop.value.code == status, out + err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def refused(run):
    """Check that a command says `cause` in one line and changes nothing."""

    def refused(line, cause, *more):
        before = snapshot()
        message = run(line, *more, status=1).err
        assert message.startswith("Error: ") and message.count("\n") == 1
        assert cause in message
        assert snapshot() == before

    return refused


@pytest.fixture
def closed_port():
    """A loopback port that is held, so that nothing can listen on it."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
