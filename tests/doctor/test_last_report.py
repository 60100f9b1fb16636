"""A report that is shown again is the one that doctor would give, whatever has changed since."""

import marshal
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from support.miniature import PATH
from support.processes import run
from support.simulator import change_machine

DOCTOR = """
import os, sys
from tfmedic.base import watch
from tfmedic.cli.main import main
watch._SETTLED_SECONDS = int(os.environ["SETTLED"])
leave = os._exit
def tell(status):
    print("judged" if "msgspec" in sys.modules else "reused", flush=True)
    leave(status)
os._exit = tell
main()
"""


class Healthy:
    def __init__(self, install, folder):
        self.install, self.folder = install, folder
        for name in ("home", "libraries"):
            (folder / name).mkdir()
        install.search_first(folder / "libraries")
        install.env |= {
            "HOME": folder / "home",
            "TFMEDIC_CACHE_DIR": folder / "cache",
            "SETTLED": 0,
        }

    def doctor(self, *flags, under=(), **variables):
        command = (sys.executable, "-c", DOCTOR, "doctor", "--python", self.install.python, *flags)
        result = run(*under, *command, env=self.install.env | variables, cwd=self.folder / "home")
        assert result.returncode == 0, result.stderr
        return result.stdout

    def reused(self, *flags):
        reports = (self.doctor(*flags) for _ in range(6))
        return next(each for each in reports if each.endswith("reused\n")).removesuffix("reused\n")

    def afresh(self, *flags):
        return self.doctor(*flags, "--force")  # Only the plainest forms reuse a report.


@pytest.fixture
def healthy(miniature, tmp_path):
    install = miniature("tensorflow[and-cuda]==2.19.1")
    # A real program, as the answer of a script is never relied on.
    ptxas = tmp_path / "bin" / "ptxas"
    ptxas.parent.mkdir()
    source = '#include <stdio.h>\nint main(void) { puts("release 12.5, V12.5.82"); }'
    assert run("cc", "-xc", "-", "-o", ptxas, input=source).returncode == 0
    for script in install.site.rglob("ptxas"):
        script.unlink()
        shutil.copy(ptxas, script)
    install.env["PATH"] = f"{ptxas.parent}:{PATH}"
    return Healthy(install, tmp_path)


def test_each_form_is_shown_again_as_it_was(healthy):
    for flags in ([], ["--json"], ["-v"]):
        assert healthy.reused(*flags) == healthy.afresh(*flags)
    assert healthy.doctor(COLUMNS=60).endswith("judged\n")
    assert healthy.doctor(CUDA_VISIBLE_DEVICES="").startswith("cpu-only")


def test_any_change_gives_a_new_report(healthy):
    install, folder = healthy.install, healthy.folder
    blas, machine = install.library("cublas"), Path(install.env["SIMGPU"])
    startup = "import os; os.environ['CUDA_VISIBLE_DEVICES'] = ''"
    changes = {
        blas: b"\0" * blas.stat().st_size,
        folder / "libraries" / blas.name: b"junk",
        folder / "home" / "tensorflow.py": b"",
        install.site / "hide.pth": startup.encode(),
        machine: b"driver 580.95.05 13000\n",
    }
    for path, content in changes.items():
        assert healthy.reused().startswith("ready")
        before = (path.read_bytes(), path.stat()) if path.exists() else None
        path.unlink(missing_ok=True)  # The installer's cache shares the file.
        path.write_bytes(content)
        if before:
            os.utime(path, ns=(before[1].st_atime_ns, before[1].st_mtime_ns))
        report = healthy.doctor()
        assert not report.startswith("ready"), path
        assert report == healthy.afresh() + "judged\n"
        path.write_bytes(before[0]) if before else path.unlink()


def test_a_change_of_permissions_is_judged_afresh(healthy):
    blas = healthy.install.library("cublas")
    shutil.move(shutil.copy(blas, healthy.folder), blas)  # The installer's cache shares the file.
    for path in (blas, blas.parent):
        healthy.reused()
        path.chmod(0o700)
        assert healthy.doctor().endswith("judged\n"), path


def test_a_cache_folder_may_hold_the_environment(healthy):
    healthy.install.env["TFMEDIC_CACHE_DIR"] = healthy.folder
    assert healthy.reused().startswith("ready")
    healthy.install.library("cublas").unlink()
    assert healthy.doctor().startswith("cpu-only")


def test_a_new_driver_or_a_damaged_entry_is_judged_afresh(healthy):
    assert "580.95.05" in healthy.reused()
    change_machine(healthy.install.env, "driver 570.86.10 12080")
    assert "570.86.10" in healthy.doctor()
    healthy.reused()
    (stored,) = (healthy.folder / "cache" / "reports").iterdir()
    stored.write_bytes(stored.read_bytes()[:100])
    assert healthy.doctor() == healthy.afresh() + "judged\n"


def test_a_real_import_and_files_that_just_changed_are_not_relied_on(healthy):
    assert all(healthy.doctor(SETTLED=3600).endswith("judged\n") for _ in range(3))
    (healthy.folder / "home" / "turtle.py").touch()
    reports = [healthy.doctor() for _ in range(3)]
    assert all(each.startswith("ready") and each.endswith("judged\n") for each in reports)


def test_every_path_that_doctor_gives_the_kernel_is_looked_at_again(healthy):
    if not shutil.which("strace") or run("strace", "true").returncode:
        pytest.skip("needs strace, and the right to use it")
    healthy.install.env["USER"] = "me"  # Or libc looks up the name, which no report shows.
    healthy.reused()
    (stored,) = (healthy.folder / "cache" / "reports").iterdir()
    stored.unlink()
    trace = healthy.folder / "trace"
    healthy.doctor(under=("strace", "-f", "-b", "execve", "-e", "trace=%file", "-o", trace))
    calls = trace.read_text().partition("/doctor/diagnosis.py")[2].splitlines()
    reads = (call for call in calls if not re.search("O_RDWR|O_WRONLY|execve|unlink", call))
    asked = {match[1] for call in reads if (match := re.search(r'\((?:AT_FDCWD, )?"(.+?)"', call))}
    noted = {path for _, path, _ in marshal.loads(stored.read_bytes())[1]}
    # Python's own files, and tfmedic's: their modules are noted, but not the search for them.
    own = (sys.prefix, sys.base_prefix, str(Path(__file__).parents[2]), f"{healthy.folder}/cache")
    assert len(asked & noted) > 100
    unnoted = {path for path in asked - noted if not path.startswith(own)}
    assert unnoted <= {"/proc/cpuinfo", "/proc/self/maps"}
