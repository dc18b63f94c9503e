"""Set up napari-hetero in .venv, then run it. Needs only Python 3.11 or later, with pip.

python run.py demo             open the viewer on the samples
python run.py test [OPTIONS]   run pytest
python run.py lint             run ruff, mypy and import-linter
python run.py ...              run `napari-hetero ...`

Qt comes from PySide6, or from PyQt6 if QT_API=pyqt6 is set.
"""

import ctypes
import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")

# What Qt and OpenGL load on Linux, and the Debian or Ubuntu package that holds it.
LIBRARIES = {
    "libGL.so.1": "libgl1",
    "libEGL.so.1": "libegl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
}
LINTERS = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]


def say(message: str) -> None:
    print(f"run.py: {message}", file=sys.stderr, flush=True)


def set_up_with(command: list[str]) -> bool:
    """Show and run a set-up step. Standard output is kept for the command that was asked for."""
    say(shlex.join(command))
    return subprocess.call(command, cwd=ROOT, stdout=sys.stderr) == 0


def install_project(extras: set[str]) -> None:
    """Make .venv and install into it, unless it already has these extras of this pyproject.toml."""
    stamp = VENV / "run-installed.txt"
    if not PYTHON.exists():
        say(f"Making {VENV}.")
        # Debian's Python has no ensurepip; the system's pip can install into the environment.
        with_pip = importlib.util.find_spec("ensurepip") is not None
        orphaned = (VENV / "pyvenv.cfg").exists()
        venv.create(VENV, clear=orphaned, symlinks=os.name != "nt", with_pip=with_pip)
    version = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    installed = set(stamp.read_text().split()) if stamp.exists() else set()
    if {version, *extras} <= installed:
        return
    say("Installing the project and what it needs. The first time takes a few minutes.")
    own_pip = shutil.which("pip", path=PROGRAMS)
    pip = [PYTHON, "-m", "pip"] if own_pip else [sys.executable, "-m", "pip", "--python", PYTHON]
    options = ["--disable-pip-version-check", "--editable", f".[{','.join(sorted(extras))}]"]
    if not set_up_with([*map(str, pip), "install", *options]):
        sys.exit("run.py: pip could not install the project; its reason is above.")
    stamp.write_text(" ".join({version, *extras} | (installed if version in installed else set())))


def copy_manifest_if_unlinked() -> None:
    """Windows checks a link out as a text file that holds the link's target."""
    manifest, link = (ROOT / "napari.yaml").read_bytes(), ROOT / "napari_hetero" / "napari.yaml"
    if not link.is_symlink() and link.read_bytes() != manifest:
        say("This checkout has no links: copying napari.yaml into the package. Do not commit it.")
        link.write_bytes(manifest)


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_system_packages(*, xvfb: bool) -> None:
    """Install what a window needs on Linux. Failing is not fatal: much works without one."""
    missing = [package for library, package in LIBRARIES.items() if not loads(library)]
    if xvfb and not shutil.which("Xvfb"):
        missing.append("xvfb")
    if not missing:
        return
    # With no terminal, sudo must fail instead of waiting for a password.
    sudo = [] if os.geteuid() == 0 else ["sudo"] if sys.stdin.isatty() else ["sudo", "-n"]
    if all(map(shutil.which, ["apt-get", *sudo[:1]])):
        say("Installing the system packages that a window needs.")
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        # One unreachable source fails the update, though the others may have all we need.
        set_up_with([*apt, "update"])
        if set_up_with([*apt, "install", "-y", "--no-install-recommends", *missing]):
            return
    say(
        "The viewer may not open until an administrator installs these Debian packages, "
        f"or their equivalents: {' '.join(missing)}"
    )


def opens_viewer(arguments: list[str]) -> bool:
    display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    wanted = not arguments or arguments[0] == "demo" or os.access(arguments[0], os.F_OK)
    return bool(display) and wanted


def hand_over(program: Path, arguments: list[str]) -> int:
    """Become `program` where the system can, so that signals reach it."""
    if os.name == "posix":
        os.execv(program, [str(program), *arguments])
    return subprocess.call([program, *arguments])


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"run.py: Python 3.11 or later is needed, and this is {sys.version.split()[0]}.")
    task = arguments[0] if arguments else ""
    binding = "pyqt6" if os.environ.get("QT_API", "").lower() == "pyqt6" else "pyside6"
    # First, so that any password is asked for before the long wait.
    if sys.platform == "linux" and (task == "test" or opens_viewer(arguments)):
        install_system_packages(xvfb=task == "test")
    copy_manifest_if_unlinked()
    install_project({binding, *{"test": ["test"], "lint": ["test", "lint"]}.get(task, [])})
    os.environ["PATH"] = os.pathsep.join([str(PROGRAMS), *os.get_exec_path()])
    os.environ["QT_API"] = os.environ["PYTEST_QT_API"] = binding
    if task == "lint":
        codes = [subprocess.call([PROGRAMS / tool, *rest], cwd=ROOT) for tool, *rest in LINTERS]
        return int(any(codes))
    if task == "test":
        os.chdir(ROOT)
        return hand_over(PYTHON, ["-m", "pytest", *arguments[1:]])
    return hand_over(PROGRAMS / "napari-hetero", arguments)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
