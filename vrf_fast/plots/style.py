"""How every figure looks, and how it is saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from vrf_fast.files import replacing
from vrf_fast.text import printable
from vrf_fast.tracks.scene import Scene

INK, FAINT, BLUE, RIGHT, WRONG = "#22262e", "#dfe3e8", "#2f6fde", "#1a8a4a", "#d1342c"
_SETTINGS = {
    "text.parse_math": False,  # a name may hold dollar signs
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@contextmanager
def figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    """Sizes are in inches. The path's suffix gives the format."""
    with matplotlib.rc_context(_SETTINGS):  # type: ignore[arg-type]
        drawing = Figure((width, height), dpi=130, layout="constrained")
        yield drawing
        with replacing(path) as file:
            drawing.savefig(file, format=path.suffix[1:].lower())


def colour(number: int) -> tuple[float, float, float, float]:
    """Twenty that are told apart, the stronger ten first."""
    return matplotlib.colormaps["tab20"](2 * number % 20 + number // 10 % 2)


def track_name(scene: Scene, track: int) -> str:
    category = scene.config.vocabulary.categories[scene.categories[track]]
    return printable(f"{category} {scene.tracks.ids[track]}")[:40]
