"""Forecasts what tracked things in a video will do to each other next."""

from vrf_fast.engine.forecaster import Forecaster
from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.engine.live_forecasts import LiveForecasts
from vrf_fast.engine.stream import Stream
from vrf_fast.errors import VrfError, VrfWarning
from vrf_fast.readers.read import read_tracks, read_videos
from vrf_fast.tracks.tracks import Relation, Tracks
from vrf_fast.tracks.visual import VisualFeatures

__version__ = "0.2.0"
__all__ = [
    "Forecaster",
    "Forecasts",
    "LiveForecasts",
    "Relation",
    "Stream",
    "Tracks",
    "VisualFeatures",
    "VrfError",
    "VrfWarning",
    "read_tracks",
    "read_videos",
]
