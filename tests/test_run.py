"""run.py on a copy of the checkout's top level, with the installers replaced by a record."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has system packages to add")


@pytest.fixture
def run(tmp_path, monkeypatch):
    for name in ("run.py", "pyproject.toml", "napari.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "napari_hetero").mkdir()
    (tmp_path / "napari_hetero/napari.yaml").write_text("../napari.yaml")
    spec = importlib.util.spec_from_file_location("run", tmp_path / "run.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.venv.create(module.VENV, symlinks=os.name != "nt")
    module.commands = []
    module.set_up_with = lambda command: module.commands.append(command) or True
    module.hand_over = lambda program, arguments: (program.stem, arguments)
    module.loads = lambda library: True
    monkeypatch.setattr(shutil, "which", lambda name, path=None: None if path else name)
    monkeypatch.setattr(os, "environ", {"PATH": os.environ["PATH"]})
    monkeypatch.chdir(tmp_path)
    return module


def test_pip_runs_only_for_new_extras_or_a_changed_project(run):
    for task in ("demo", "demo", "test", "demo", "test"):
        run.main([task])
    assert [command[-1] for command in run.commands] == [".[pyside6]", ".[pyside6,test]"]
    (run.ROOT / "pyproject.toml").write_text("# changed")
    run.main(["demo"])
    run.main(["test"])
    assert len(run.commands) == 4


def test_an_environment_without_pip_borrows_the_system_one(run):
    run.main([])
    assert run.commands[0][:5] == [sys.executable, "-m", "pip", "--python", str(run.PYTHON)]


def test_a_failed_install_stops_and_is_tried_again(run):
    run.set_up_with = lambda command: False
    for _ in range(2):
        with pytest.raises(SystemExit, match="pip could not install"):
            run.main(["demo"])


def test_arguments_are_passed_on(run):
    assert run.main(["test", "-k", "a b"]) == ("python", ["-m", "pytest", "-k", "a b"])
    assert run.main(["enhance", "my scan.nii"]) == ("napari-hetero", ["enhance", "my scan.nii"])


def test_every_linter_runs_and_any_can_fail(run, monkeypatch):
    codes = [1, 0, 0, 0]
    monkeypatch.setattr(subprocess, "call", lambda command, cwd: codes.pop(0))
    assert run.main(["lint"]) == 1
    assert not codes


def test_a_checkout_without_links_gets_the_manifest(run):
    run.main(["demo"])
    assert Path("napari_hetero/napari.yaml").read_bytes() == Path("napari.yaml").read_bytes()


@linux
@pytest.mark.parametrize(("user", "first"), [(0, "env"), (1000, "sudo")])
def test_only_missing_libraries_are_installed(run, monkeypatch, user, first):
    monkeypatch.setattr(os, "geteuid", lambda: user)
    run.loads = lambda library: "cursor" not in library
    run.main(["test"])
    install = run.commands[1]
    assert install[0] == first
    assert install[-2:] == ["--no-install-recommends", "libxcb-cursor0"]


@linux
def test_missing_libraries_matter_only_to_the_viewer_and_never_stop_it(run, monkeypatch, capsys):
    run.loads = lambda library: False
    monkeypatch.setattr(shutil, "which", lambda name, path=None: None)
    run.main(["demo"])
    os.environ["DISPLAY"] = "set"
    run.main(["enhance", "scan.nii"])
    assert "libgl1" not in capsys.readouterr().err
    assert run.main(["demo"]) == ("napari-hetero", ["demo"])
    assert "libgl1" in capsys.readouterr().err
