"""Paints one frame: boxes and arrows on the picture, and each pair's forecast beside it."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from vrf_fast.plots.cards import MOST_ROWS, Card
from vrf_fast.plots.style import colour, track_name
from vrf_fast.text import printable
from vrf_fast.tracks.scene import Scene

Colour = tuple[int, ...]
Boxes = Mapping[int, NDArray[np.float64]]
_BACK, _CARD, _CANVAS = (18, 21, 27), (33, 38, 48), (43, 48, 58)
_TEXT, _DIM, _HEAT, _NOW = (238, 241, 245), (150, 159, 174), (255, 190, 60), (255, 255, 255)
_SIDE, _PANEL, _MARGIN, _NAMES, _ROW = 960, 440, 14, 132, 28


@functools.cache
def _font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    name = f"DejaVuSans{'-Bold' * bold}.ttf"
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", name), size)


class Painter:
    """Attributes:
    view: The picture's width and height.
    size: The whole frame's, in even numbers, as H.264 needs.
    """

    def __init__(self, scene: Scene, most_cards: int) -> None:
        self._scene, (width, height) = scene, scene.tracks.frame_size
        self._scale = min(_SIDE / width, 0.625 * _SIDE / height)
        self.view = (
            max(round(width * self._scale / 2), 1) * 2,
            max(round(height * self._scale / 2), 1) * 2,
        )
        self.size = (
            self.view[0] + _PANEL,
            max(self.view[1], 72 + most_cards * (52 + MOST_ROWS * _ROW)),
        )
        self._panel: tuple[Sequence[Card], Image.Image] | None = None

    def paint(
        self, picture: Image.Image | None, seconds: float, boxes: Boxes, cards: Sequence[Card]
    ) -> Image.Image:
        view = (
            picture.resize(self.view, Image.Resampling.BILINEAR)
            if picture
            else Image.new("RGB", self.view, _CANVAS)
        )
        self._overlay(
            ImageDraw.Draw(view), {t: box * self._scale for t, box in boxes.items()}, cards
        )
        frame = Image.new("RGB", self.size, _BACK)
        frame.paste(view, (0, (self.size[1] - self.view[1]) // 2))
        if not self._panel or self._panel[0] is not cards:
            self._panel = cards, self._paint_panel(cards)
        frame.paste(self._panel[1], (self.view[0], 0))
        ImageDraw.Draw(frame).text(
            (self.size[0] - _MARGIN, 22), f"{seconds:.1f} s", _DIM, _font(15), "rm"
        )
        return frame

    def _overlay(self, pen: ImageDraw.ImageDraw, boxes: Boxes, cards: Sequence[Card]) -> None:
        taken: list[NDArray[np.float64]] = []
        for track, box in boxes.items():
            pen.rounded_rectangle(box.tolist(), 4, outline=_shade(track), width=3)
        captions = []
        for card in cards:
            if card.subject in boxes and card.object in boxes and (said := self._caption(card)):
                ends = [boxes[track].reshape(2, 2).mean(0) for track in card[:2]]
                _arrow(pen, ends[0], ends[1], said[1])
                middle = (ends[0] + ends[1]) / 2 - [0, 10]
                if np.hypot(*(ends[0] - ends[1])) < 200:  # the caption would hide the arrow
                    lowest = max(boxes[track][3] for track in card[:2])
                    middle[1] = min(lowest + 6, max(ends[0][1], ends[1][1]) + 45)
                captions.append((middle, *said))
        for track, box in boxes.items():
            name = track_name(self._scene, track)
            self._chip(pen, box[:2] - [0, 21], name, _BACK, _shade(track), taken)
        for middle, text, shade in captions:
            corner = middle + np.array([-_font(13, True).getlength(text) / 2 - 6, 0])
            self._chip(pen, corner, text, shade, _BACK, taken)

    def _caption(self, card: Card) -> tuple[str, Colour] | None:
        """A coming change, if one is likelier than not, and otherwise what holds."""
        ahead = self._scene.config.seconds_ahead()
        for name, p in card.rows.items():
            if (step := ((p > 0.5) != (p[0] > 0.5)).argmax()) and abs(p[step] - p[0]) > 0.1:
                return f"{_words(name)}{' ends' * bool(p[0] > 0.5)} in {ahead[step]:.1f} s", _HEAT
        name, p = max(card.rows.items(), key=lambda row: row[1][0])
        return (_words(name), _NOW) if p[0] > 0.3 else None

    def _chip(
        self,
        pen: ImageDraw.ImageDraw,
        corner: NDArray[np.float64],
        text: str,
        ink: Colour,
        fill: Colour,
        taken: list[NDArray[np.float64]],
    ) -> None:
        """Stays in the picture, and moves down or up from others."""
        size = np.array([_font(13, True).getlength(text) + 12, 21])
        for shift in (0, 23, -23, 46, -46, 69, 0):
            low = np.clip(corner + np.array([0, shift]), 0, np.maximum(self.view - size, 0))
            if not any(
                (low < other[2:]).all() and (low + size > other[:2]).all() for other in taken
            ):
                break
        taken.append(np.concatenate([low, low + size]))
        pen.rounded_rectangle(taken[-1].tolist(), 4, fill)
        pen.text(tuple(low + size / 2), text, ink, _font(13, True), "mm")

    def _paint_panel(self, cards: Sequence[Card]) -> Image.Image:
        panel = Image.new("RGB", (_PANEL, self.size[1]), _BACK)
        pen, ahead = ImageDraw.Draw(panel), self._scene.config.seconds_ahead()
        left, width = _MARGIN + _NAMES, (_PANEL - 2 * _MARGIN - _NAMES - 8) / len(ahead)
        pen.text((_MARGIN, 22), "Forecast, in percent", _TEXT, _font(16, True), "lm")
        for step in range(0, len(ahead), int(40 // width) + 1):
            name = f"+{ahead[step]:.1f} s" if step else "now"
            pen.text((left + (step + 0.5) * width, 52), name, _DIM, _font(11), "mm")
        top = 66
        for card in cards:
            bottom = top + 40 + _ROW * len(card.rows)
            pen.rounded_rectangle((_MARGIN, top, _PANEL - _MARGIN, bottom), 8, _CARD)
            x = _MARGIN + 10.0
            for track in (card.subject, None, card.object):
                text = " \N{RIGHTWARDS ARROW} " if track is None else track_name(self._scene, track)
                pen.text(
                    (x, top + 18),
                    text,
                    _DIM if track is None else _shade(track),
                    _font(14, True),
                    "lm",
                )
                x += _font(14, True).getlength(text)
            for row, (name, probabilities) in enumerate(card.rows.items()):
                y = top + 34 + row * _ROW
                pen.text((_MARGIN + 10, y + 12), _words(name), _TEXT, _font(13), "lm")
                for step, p in enumerate(probabilities.tolist()):
                    heat = tuple(
                        round(a + p * (b - a)) for a, b in zip(_CANVAS, _HEAT, strict=True)
                    )
                    x = left + step * width
                    pen.rounded_rectangle((x, y, x + max(width - 3, 1), y + 24), 4, heat)
                    if width > 28:
                        ink = _BACK if p > 0.45 else _TEXT
                        pen.text(
                            (x + width / 2 - 1, y + 12), f"{100 * p:.0f}", ink, _font(12), "mm"
                        )
            top = bottom + 10
        if not cards:
            pen.text((_PANEL / 2, 100), "No pair that the model knows", _DIM, _font(13), "mm")
        return panel


def _shade(track: int) -> Colour:
    return tuple(round(70 + 185 * part) for part in colour(track)[:3])


def _words(name: str) -> str:
    text = printable(name).replace("_", " ")
    return text if len(text) <= 17 else text[:16] + "\N{HORIZONTAL ELLIPSIS}"


def _arrow(
    pen: ImageDraw.ImageDraw, start: NDArray[np.float64], end: NDArray[np.float64], shade: Colour
) -> None:
    along = (end - start) / max(float(np.hypot(*(end - start))), 1)
    neck, across = end - 13 * along, 6 * along[::-1] * [1, -1]
    pen.line([*start, *neck], shade, 3)
    pen.polygon([*end, *(neck + across), *(neck - across)], shade)
