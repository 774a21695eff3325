"""What a user can add to a track file, and how the two become `Tracks`."""

from dataclasses import dataclass
from typing import Any

from vrf_fast.errors import VrfError
from vrf_fast.tracks.tracks import Tracks

# Readers refuse more before they hold it.
MAX_FILE_BYTES = 2 * 2**30
MAX_BOXES = 50_000_000
Fields = dict[str, Any]
"""Arguments of `Tracks`. What the file does not state is None."""


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """See `read_tracks`."""

    fps: float | None = None
    frame_size: tuple[float, float] | None = None
    category: str | None = None
    relations: Any = None
    topic: str | None = None
    part: str | None = None


def complete(fields: Fields, options: ReadOptions, first_frame: int = 0) -> Tracks:
    """`first_frame` is the file's number for frame 0, which its relations share."""
    fields = dict(fields)
    if options.fps is not None:
        fields |= {"fps": options.fps, "times": None}
    fields["frame_size"] = options.frame_size or fields["frame_size"]
    if fields["categories"] is None and options.category:
        fields["categories"] = dict.fromkeys(set(fields["ids"].tolist()), options.category)
    missing = {
        "frame rate": ("--fps F", fields["fps"] is None and fields.get("times") is None),
        "frame size": ("--frame-size WxH", fields["frame_size"] is None),
        "category": ("--category NAME", fields["categories"] is None),
    }
    if flags := {what: flag for what, (flag, absent) in missing.items() if absent}:
        raise VrfError(
            f"{fields['source']}: it states no {' and no '.join(flags)}; pass "
            + " ".join(flags.values())
        )
    if options.relations is not None:
        ids = [*fields["categories"]]
        fields["relations"] = options.relations.of(fields["name"], ids, first_frame)
    return Tracks(**fields)
