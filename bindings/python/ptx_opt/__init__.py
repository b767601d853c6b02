"""An optimizer for NVIDIA PTX. It works out which bits of every value are known, and erases the work that
those facts make needless."""

from . import cupy, numba, triton, warp
from ._api import Error, explain, optimize
from ._explanation import Explanation
from ._native import VERSION as __version__

__all__ = ["Error", "Explanation", "__version__", "cupy", "explain", "numba", "optimize", "triton", "warp"]
