"""What the operating system knows about the machine, with no help from NVIDIA's driver."""

import os
import platform
import re
from pathlib import Path
from typing import Literal

from msgspec import Struct

from tfmedic.base.files import list_folder, read_if_present
from tfmedic.machine.allocation import lacks_slurm_gpu

OperatingSystem = Literal["linux", "windows", "macos", "other"]

PCI_VENDORS = {"0x10de": "NVIDIA", "0x1002": "AMD"}
WSL_LIBRARIES = "/usr/lib/wsl/lib"

_WINDOWS_KERNEL_DRIVER = "nvlddmkm"
_DISPLAY_CLASS = "0x03"
_CONTAINER_MARKS = {
    ".dockerenv": "Docker",
    "run/.containerenv": "Podman",
    ".singularity.d": "Apptainer",
    "var/run/secrets/kubernetes.io": "Kubernetes",
    "run/systemd/container": "a container",
}
# Windows' libcuda is .so.1 or .so.1.1; a Linux driver's has that driver's version.
_LINUX_DRIVER_FILE = re.compile(r"libcuda\.so\.\d{3}[\d.]*")
_LINUX_DRIVER_FOLDERS = (
    "usr/lib/x86_64-linux-gnu/nvidia/current",
    "usr/lib/x86_64-linux-gnu",
    "usr/lib64",
    "usr/lib",
)
_LINUX_DRIVER_PACKAGE = re.compile(
    r"((?:nvidia-(?:driver|dkms|utils)|libnvidia-compute|cuda-drivers|libcuda1)[\w.+-]*)(?::\w+)?\.list"
)


class PciCard(Struct, frozen=True):
    address: str
    vendor: str
    device_id: str
    kernel_driver: str | None = None


class Wsl(Struct, frozen=True):
    version: int
    has_device: bool
    has_libraries: bool
    # The libcuda of a driver that was installed inside Linux, and its Debian packages.
    linux_driver: str | None = None
    linux_driver_packages: tuple[str, ...] = ()


class System(Struct, frozen=True):
    os: OperatingSystem
    name: str
    processor: str
    # os-release's ID and ID_LIKE.
    families: tuple[str, ...] = ()
    has_avx: bool | None = None
    # None where the bus cannot be read.
    cards: tuple[PciCard, ...] | None = None
    module_version: str | None = None
    # Each /dev/nvidia* file, and whether this user may use it.
    device_files: tuple[tuple[str, bool], ...] = ()
    secure_boot: bool = False
    container: str | None = None
    wsl: Wsl | None = None
    is_jetson: bool = False
    # A Slurm job that asked for no GPU, whose cgroup may deny it the device files.
    lacks_slurm_gpu: bool = False

    def cards_of(self, vendor: str) -> list[PciCard]:
        return [card for card in self.cards or () if card.vendor == vendor]

    @property
    def has_kernel_driver(self) -> bool:
        holders = (card.kernel_driver for card in self.cards_of("NVIDIA"))
        return bool(self.module_version) or _WINDOWS_KERNEL_DRIVER in holders


def read_linux(root: Path) -> System:
    release = dict(re.findall(r'^(\w+)="?(.*?)"?$', read_if_present(root / "etc/os-release"), re.M))
    module = re.search(
        r"Kernel Module(?: for \S+)?\s+([\d.]+)",
        read_if_present(root / "proc/driver/nvidia/version"),
    )
    containers = [name for mark, name in _CONTAINER_MARKS.items() if os.path.exists(root / mark)]
    wsl = read_wsl(root)
    if wsl and read_if_present(root / "run/systemd/container").strip() == "wsl":
        containers.remove("a container")  # systemd counts WSL itself as one.
    return System(
        "linux",
        release.get("PRETTY_NAME", "Linux"),
        platform.machine(),
        families=tuple(f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".split()),
        has_avx=_has_avx(root),
        cards=None if wsl else _read_cards(root / "sys/bus/pci/devices"),
        module_version=module[1] if module else None,
        device_files=tuple(
            (f"/dev/{name}", os.access(root / "dev" / name, os.R_OK | os.W_OK))
            for name in list_folder(root / "dev")
            if re.fullmatch(r"nvidia(\d+|ctl|-uvm)", name)
        ),
        secure_boot=_has_secure_boot(root / "sys/firmware/efi/efivars"),
        container="Kubernetes" if "Kubernetes" in containers else next(iter(containers), None),
        wsl=wsl,
        is_jetson=os.path.exists(root / "etc/nv_tegra_release"),
        lacks_slurm_gpu=lacks_slurm_gpu(os.environ),
    )


def _has_avx(root: Path) -> bool | None:
    try:
        # Only the first processor: the kernel is slow to describe hundreds.
        with (root / "proc/cpuinfo").open("rb") as lines:
            return next(
                (b"avx" in line.split() for line in lines if line.startswith(b"flags")), None
            )
    except OSError:
        return None


def _read_cards(bus: Path) -> tuple[PciCard, ...] | None:
    addresses = list_folder(bus)
    cards = []
    for address in addresses:
        vendor = PCI_VENDORS.get(read_if_present(bus / address / "vendor").strip())
        if vendor and read_if_present(bus / address / "class").startswith(_DISPLAY_CLASS):
            link = bus / address / "driver"
            driver = os.path.basename(os.readlink(link)) if os.path.islink(link) else None
            cards.append(
                PciCard(address, vendor, read_if_present(bus / address / "device").strip(), driver)
            )
    return tuple(cards) if addresses else None


def _has_secure_boot(variables: Path) -> bool:
    names = (name for name in list_folder(variables) if name.startswith("SecureBoot-"))
    return any(read_if_present(variables / name).endswith("\x01") for name in names)


def read_wsl(root: Path) -> Wsl | None:
    kernel = read_if_present(root / "proc/sys/kernel/osrelease")
    if "microsoft" not in kernel.lower() and "WSL" not in kernel:
        return None
    drivers = (
        f"/{folder}/{name}"
        for folder in _LINUX_DRIVER_FOLDERS
        for name in list_folder(root / folder)
        if _LINUX_DRIVER_FILE.fullmatch(name)
    )
    packages = map(_LINUX_DRIVER_PACKAGE.fullmatch, list_folder(root / "var/lib/dpkg/info"))
    return Wsl(
        version=1 if "Microsoft" in kernel else 2,
        has_device=os.path.exists(root / "dev/dxg"),
        has_libraries=os.path.exists(root / WSL_LIBRARIES[1:] / "libcuda.so.1"),
        linux_driver=next(drivers, None),
        linux_driver_packages=tuple(dict.fromkeys(match[1] for match in packages if match)),
    )
