"""Starts kernels, and chooses their tiles."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
import triton
from torch import Tensor

INTERPRETED: bool = triton.knobs.runtime.interpret
Grid = Callable[[dict[str, int]], tuple[int, ...]]

# Below this many multiply-adds, the best tile saves a microsecond or two.
_WORTH_TUNING = 2**28
# Without a stated limit, the assembler spills a few registers to fit more blocks on a core.
_REGISTERS = 255


def launch(kernel: Any, grid: Grid | tuple[int, ...], *arguments: Any, **constants: Any) -> None:
    """Runs on the device of the first argument."""
    with torch.cuda.device_of(arguments[0]):
        kernel[grid](*arguments, **constants, maxnreg=_REGISTERS, enable_fp_fusion=True)


def tile(rows: int, columns: int, depth: int, *, warps: int, stages: int) -> Any:
    sizes = {"ROWS": rows, "COLUMNS": columns, "DEPTH": depth}
    return triton.Config(sizes, num_warps=warps, num_stages=stages)


class Tiled:
    """A kernel that multiplies matrices. Small work gets the first tile, and large the fastest.

    Args:
        key: The arguments that the choice depends on. Triton keeps it on disk.
        ragged: A small tile for rows that cannot be loaded as vectors, and so need more registers.
        single: Tiles for float32.
        half: Tiles for float16 and bfloat16.
    """

    def __init__(
        self,
        kernel: Any,
        key: Sequence[str],
        *,
        ragged: Any,
        single: Sequence[Any],
        half: Sequence[Any],
    ) -> None:
        self.kernel, self.ragged, self.tiles = kernel, ragged, {4: single, 2: half}
        timer = functools.partial(triton.testing.do_bench, warmup=1, rep=5)
        self.tuners = {
            size: triton.autotune(list(tiles), list(key), do_bench=timer, cache_results=True)(
                kernel
            )
            for size, tiles in self.tiles.items()
        }

    def launch(
        self, grid: Grid, work: int, lengths: Sequence[int], *arguments: Any, **constants: Any
    ) -> None:
        """Args:
        work: In multiply-adds. Tuning repeats a kernel, so pass 0 if it adds to its output.
        lengths: The strides, and the lengths of rows.
        """
        size = arguments[0].element_size()
        if any(length % 16 for length in lengths if length != 1):
            launch(self.kernel, grid, *arguments, **constants, **self.ragged.all_kwargs())
        elif work < _WORTH_TUNING or INTERPRETED:
            launch(self.kernel, grid, *arguments, **constants, **self.tiles[size][0].all_kwargs())
        else:
            launch(self.tuners[size], grid, *arguments, **constants)


def operand_type(x: Tensor) -> torch.dtype:
    """What autocast would multiply `x` in."""
    device = x.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else x.dtype
