"""Where the networks run: on a GPU through PyTorch, and otherwise through ONNX Runtime."""

import ctypes
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch


def has_gpu() -> bool:
    """Looks for NVIDIA's driver first, since PyTorch takes a second and 200 MB to import."""
    try:
        ctypes.CDLL("nvcuda" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def best_device() -> "torch.device":
    import torch

    return torch.device("cuda" if has_gpu() else "cpu")
