"""Picks the device, and the fastest settings that it supports."""

import ctypes
import os
import platform
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import nn

from weakloc.errors import WeaklocError, unknown
from weakloc.parallel import cores

Module = TypeVar("Module", bound=nn.Module)
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bf16: bool

    def place(self, network: Module) -> Module:
        return network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)

    def describe(self) -> str:
        if self.device.type == "cuda":
            name = torch.cuda.get_device_name(self.device)
        else:
            name = (
                f"{torch.cpu.get_capabilities().get('cpu_name', platform.machine())}, {torch.get_num_threads()} threads"
            )
        return f"{self.device.type} ({name}), {'bf16' if self.bf16 else 'fp32'}"


def select() -> Hardware:
    """CUDA, else MPS, else the CPU; bf16 only where it is native. WEAKLOC_DEVICE and WEAKLOC_PRECISION overrule."""
    chosen = kind()
    torch.set_num_threads(cores())
    if chosen == "cuda":
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
        torch.backends.cudnn.benchmark = True
        torch.set_float32_matmul_precision("high")  # TF32
    else:
        _keep_freed_memory()
    precision = _setting("WEAKLOC_PRECISION", ["bf16", "fp32"], "bf16" if _has_bf16(chosen) else "fp32")
    return Hardware(torch.device(chosen), precision == "bf16")


def kind() -> str:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    chosen = _setting("WEAKLOC_DEVICE", list(available), next(name for name in available if available[name]))
    if not available[chosen]:
        raise WeaklocError(f"WEAKLOC_DEVICE is {chosen}, but torch finds no such device")
    return chosen


def check_granted_gpus() -> None:
    """A driver that torch cannot use must not turn into weeks of training on a GPU node's CPUs."""
    granted = os.environ.get("SLURM_JOB_ID") and os.environ.get("CUDA_VISIBLE_DEVICES")
    if granted and not os.environ.get("WEAKLOC_DEVICE") and not torch.cuda.is_available():
        raise WeaklocError(
            f"Slurm granted GPUs, but torch {torch.__version__} cannot use them. Install a build that fits the "
            "node's driver, or set WEAKLOC_DEVICE=cpu"
        )


def _setting(variable: str, valid: list[str], default: str) -> str:
    value = os.environ.get(variable, "").lower() or default
    if value not in valid:
        raise unknown(variable, value, valid)
    return value


def _has_bf16(kind: str) -> bool:
    """Emulated bf16 is slower than fp32."""
    if kind == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return kind == "cpu" and any(torch.cpu.get_capabilities().get(flag) for flag in ("avx512_bf16", "amx_bf16"))


def _keep_freed_memory() -> None:
    """glibc returns each large activation to the kernel, and the next step faults it in again page by page."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
