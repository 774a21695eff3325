"""A scripted scene: a hand reaches for a cup, drinks from it and puts it back."""

import numpy as np
from numpy.typing import NDArray

from vrf_fast.engine.forecasts import Forecasts
from vrf_fast.tracks.tracks import Relation, Tracks

FPS, SECONDS = 30, 11
HEAD, HAND, OTHER_HAND, CUP = range(4)
GRASP, SIP, SIP_END, RELEASE = 3.0, 4.7, 6.3, 8.3

# When each stage of the script begins, in seconds.
_STAGES = {
    0: "rests",
    1.5: "reaches",
    GRASP: "holds the cup",
    SIP: "drinks",
    SIP_END: "puts it back",
    RELEASE: "lets go",
    9.7: "rests",
}
_BAR = 20


def drinking_scene() -> Tracks:
    lap, grip, mouth = (330, 400), (472, 342), (372, 222)
    hand = _path(
        {
            1.5: lap,
            GRASP: grip,
            3.3: grip,
            SIP: mouth,
            SIP_END: mouth,
            7.9: grip,
            RELEASE: grip,
            9.7: lap,
        }
    )
    seconds = np.arange(FPS * SECONDS) / FPS
    held = (seconds >= GRASP) & (seconds < RELEASE)
    cup = np.where(held[:, None], hand, grip) + np.array([14, 2])
    head = _path({3.3: (350, 180), SIP: (346, 184), SIP_END: (344, 180), 7.9: (352, 182)})
    other_hand = _path({0: (250, 405)})

    centres = np.stack([head, hand, other_hand, cup], 1)
    half_sizes = np.array([(66, 88), (38, 40), (38, 40), (46, 50)]) / 2
    boxes = np.concatenate([centres - half_sizes, centres + half_sizes], -1)
    boxes += np.random.default_rng(0).normal(0, 0.7, boxes.shape)  # as a tracker's boxes tremble
    return Tracks(
        frames=np.arange(len(seconds)).repeat(4),
        ids=np.tile(np.arange(4), len(seconds)),
        categories={HEAD: "head", HAND: "hand", OTHER_HAND: "hand", CUP: "cup"},
        boxes=boxes.reshape(-1, 4).round(),
        fps=FPS,
        frame_size=(640, 480),
        relations=[
            *_episode(HAND, "holding", "not_holding", GRASP, RELEASE),
            *_episode(HEAD, "contacting", "apart", SIP, SIP_END),
            Relation(OTHER_HAND, CUP, "not_holding", 0, len(seconds)),
        ],
        name="synthetic_drink",
    )


def chance(forecasts: Forecasts, subject: int, predicate: str) -> NDArray[np.float32]:
    """(key frame, step): the probability of `predicate` between `subject` and the cup."""
    pair = (forecasts.subject_id == subject) & (forecasts.object_id == CUP)
    return forecasts.probabilities[pair, :, forecasts.predicates.index(predicate)]


def story(forecasts: Forecasts) -> str:
    """The forecasts for one second ahead, beside the script."""
    step = int(abs(forecasts.seconds_ahead - 1).argmin())
    holding, drinking = chance(forecasts, HAND, "holding"), chance(forecasts, HEAD, "contacting")
    lines = [
        "A synthetic scene, scripted as four moving boxes. The model sees the boxes so far, and no "
        "labels.\n",
        f"{'':23}{'P(hand holding cup)':34}P(head contacting cup)",
        f"{'time':>6}  {'the hand':15}{'now   in 1 s':34}now   in 1 s",
    ]
    for seconds, *pairs in zip(np.unique(forecasts.time), holding, drinking, strict=True):
        stage = _STAGES[max(begin for begin in _STAGES if begin <= seconds)]
        cells = [
            f"{p[0]:.2f}  {p[step]:.2f} {'#' * round(_BAR * p[step]):{_BAR + 3}}" for p in pairs
        ]
        lines.append(f"{seconds:4.1f} s  {stage:15}{''.join(cells)}".rstrip())
    return "\n".join(lines)


def _path(stops: dict[float, tuple[int, int]]) -> NDArray[np.float64]:
    """A point for each frame, easing from each stop to the next."""
    points = np.array([*stops.values()], float)
    progress = np.interp(np.arange(FPS * SECONDS) / FPS, [*stops], np.arange(len(stops)))
    part, leg = np.modf(progress)
    eased = leg + part * part * (3 - 2 * part)
    return np.stack([np.interp(eased, np.arange(len(stops)), axis) for axis in points.T], -1)


def _episode(subject: int, during: str, otherwise: str, begin: float, end: float) -> list[Relation]:
    first, last = round(begin * FPS), round(end * FPS)
    return [
        Relation(subject, CUP, otherwise, 0, first),
        Relation(subject, CUP, during, first, last),
        Relation(subject, CUP, otherwise, last, FPS * SECONDS),
    ]
