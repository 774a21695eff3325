"""Forecasts as rows: one for each forecast, step and chosen predicate."""

import functools
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.errors import VrfError

COLUMNS = (
    "video",
    "frame",
    "time",
    "subject_id",
    "subject",
    "object_id",
    "object",
    "step",
    "seconds_ahead",
    "predicate",
    "probability",
    "seconds_since_seen",
)


def likeliest(probabilities: NDArray[np.float32], top: int) -> NDArray[np.intp]:
    """(forecast, step, rank): the `top` likeliest predicates. Ties go to the first."""
    if top < 1:
        raise VrfError(f"top is {top}; it must be at least 1")
    left, ranks = probabilities.copy(), []
    for _ in range(min(top, left.shape[-1])):  # for a few of many, far quicker than a sort
        ranks.append(left.argmax(-1, keepdims=True))
        left.reshape(-1)[_flat(left, ranks[-1])] = -1
    return np.concatenate(ranks, -1)


def _flat(probabilities: NDArray[np.float32], chosen: NDArray[np.intp]) -> NDArray[np.intp]:
    """Positions in the flattened array, which index several times faster than `take_along_axis`."""
    starts = np.arange(0, probabilities.size, probabilities.shape[-1])
    return (starts.reshape(*chosen.shape[:-1], 1) + chosen).ravel()


class Rows:
    """Attributes:
    forecast, choice: For each row, its forecast, and its step and predicate as one number.
    of_forecast, of_choice: The columns that those two index. Names are dictionary arrays.
    """

    def __init__(self, forecasts: Forecasts, top: int | None) -> None:
        p = forecasts.probabilities
        count, steps, predicates = p.shape
        chosen = (
            np.broadcast_to(np.arange(predicates), p.shape) if top is None else likeliest(p, top)
        )
        self.probability = pa.array(p.take(_flat(p, chosen)))
        self.choice = (chosen + predicates * np.arange(steps)[:, None]).astype(np.int32).ravel()
        self.forecast = np.arange(count, dtype=np.int32).repeat(steps * chosen.shape[-1])

        step, predicate = np.divmod(np.arange(steps * predicates), predicates)
        self.of_choice = {
            "step": pa.array(step, pa.int32()),
            "seconds_ahead": _seconds(forecasts.seconds_ahead[step]),
            "predicate": _names(predicate, forecasts.predicates),
        }
        self.of_forecast = {
            "video": _names(np.zeros(count, np.int32), [forecasts.video]),
            "frame": pa.array(forecasts.frame),
            "time": _seconds(forecasts.time),
            "seconds_since_seen": _seconds(forecasts.seconds_since_seen),
        }
        scene = forecasts.scene
        for role in ("subject", "object"):
            track = forecasts.windows[role]
            ids = pa.array(scene.tracks.ids.take(track))
            self.of_forecast[f"{role}_id"] = (
                ids if pa.types.is_integer(ids.type) else ids.dictionary_encode()
            )
            categories = scene.config.vocabulary.categories
            self.of_forecast[role] = _names(scene.categories.take(track), categories)

    def table(self) -> pa.Table:
        take = functools.partial(pc.take, boundscheck=False)
        forecast, choice = pa.array(self.forecast), pa.array(self.choice)
        columns = {
            **{name: take(column, forecast) for name, column in self.of_forecast.items()},
            **{name: take(column, choice) for name, column in self.of_choice.items()},
            "probability": self.probability,
        }
        return pa.table({name: columns[name] for name in COLUMNS})


def _seconds(values: NDArray[np.float64]) -> pa.Array:
    return pa.array(values, mask=np.isnan(values))


def _names(numbers: NDArray[Any], names: Any) -> pa.Array:
    return pa.DictionaryArray.from_arrays(numbers.astype(np.int32), pa.array(names, pa.string()))
