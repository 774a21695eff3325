"""The rows and columns of the paper's Tables 2 to 7."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from vrf_fast.evaluation.cases import Cases, Flags
from vrf_fast.evaluation.report import HEADINGS
from vrf_fast.nn.baselines import NETWORKS
from vrf_fast.tables.study import LENGTH, LENGTHS, Study
from vrf_fast.tables.trials import TREES, Trial
from vrf_fast.training.predict import Setting

PATTERN, PM, REPEAT = "A A B B pattern", "PM", "Repeat last"
UNTRAINED = PATTERN, PM, REPEAT
SEQUENCE = 5
_FEATURES = {
    "V": ("visual",),
    "SE": ("semantic",),
    "V+SE": ("visual", "semantic"),
    "V+SE+SP": ("visual", "semantic", "geometry"),
    "SE+SP": ("semantic", "geometry"),
    "SE+SP, motion, scene": ("semantic", "geometry", "motion", "scene"),
}


class Column(NamedTuple):
    heading: str
    metric: str
    select: Callable[[Cases], Flags]


class Row(NamedTuple):
    label: str
    trial: Trial | str
    """Or why it is not run."""
    setting: Setting = "labels"
    less: Trial | None = None
    """For a paired difference."""
    columns: Sequence[Column] = ()
    """In place of the table's, under the same headings."""


class Table(NamedTuple):
    number: int
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]


class Layout:
    def __init__(self, study: Study) -> None:
        self._study, shape = study, study.options.architecture
        if study.every:
            self.base = self.sequence = Trial("GCT", shape, None)
            self._columns = _columns(lambda c: c.step > 0, HEADINGS)
        else:
            self.base = Trial("GCT", replace(shape, history=LENGTH - 1, horizon=1), LENGTH)
            self.sequence = replace(self.base, shape=replace(self.base.shape, horizon=SEQUENCE))
            self._columns = self._at_step(1) + _columns(
                lambda c: (c.step == 1) & c.changed, ["accuracy", "map"], " at changes"
            )

    def tables(self) -> list[Table]:
        methods = [PATTERN] * (not self._study.every) + [REPEAT, PM, TREES, *NETWORKS]
        tables = [
            Table(2, "Parameters", self._columns, self._parameters()),
            Table(3, "Features", self._columns, self._features()),
            Table(4, "Baselines", self._columns, self._baselines(methods, "labels")),
        ]
        if self._study.every:
            rows = self._baselines([TREES, *NETWORKS], "boxes")
            tables.append(Table(4, "Baselines, from boxes only", self._columns, rows))
        return [*tables, self._sequences(), self._lengths(), self._observation()]

    def _with(self, method: str = "GCT", **sizes: Any) -> Trial:
        return replace(self.base, method=method, shape=replace(self.base.shape, **sizes))

    def _parameters(self) -> list[Row]:
        def row(label: str, **sizes: int) -> Row:
            asked = vars(self.base.shape) | sizes
            if asked["d_model"] % asked["heads"]:
                return Row(label, "the heads do not divide d_model")
            return Row(label, self._with("GCT", **sizes))

        widths = (128, 128), (128, 256), (256, 256), (256, 512), (512, 512)
        return [
            *(row(f"h = {2**i}", heads=2**i) for i in range(1, 9)),
            *(row(f"el = dl = {n}", encoder_layers=n, decoder_layers=n) for n in (1, 2, 3)),
            *(
                row(f"d_model = {m}, d_graph = {g}", d_model=m, d_graph=g, d_feed_forward=4 * m)
                for m, g in widths
            ),
        ]

    def _features(self) -> list[Row]:
        blind = not self._study.has_pixels
        return [
            Row(label, "no pixels" if blind and "visual" in used else self._with(features=used))
            for label, used in _FEATURES.items()
        ]

    def _baselines(self, methods: Sequence[str], setting: Setting) -> list[Row]:
        rivals = "Transformer", TREES
        return [Row(method, self._with(method), setting) for method in methods] + [
            Row(f"GCT less {name}", self.base, setting, self._with(name)) for name in rivals
        ]

    def _sequences(self) -> Table:
        def select(step: int) -> Callable[[Cases], Flags]:
            if self._study.every:
                return lambda c: c.step == step
            return lambda c: (c.step == step) & (c.remaining == SEQUENCE - step)

        steps = range(1, self.sequence.shape.horizon + 1)
        untrained = [PATTERN] * (not self._study.every) + [REPEAT]
        rows = [Row(method, replace(self.sequence, method=method)) for method in untrained]
        for method in ("Transformer", "GCT"):
            trial = replace(self.sequence, method=method)
            rows += [Row(f"{method}, rollout", trial, "rollout"), Row(f"{method}, one pass", trial)]
        columns = [Column(f"t = {step}", "accuracy", select(step)) for step in steps]
        return Table(5, "Sequences: accuracy", columns, rows)

    def _lengths(self) -> Table:
        def trial(method: str, length: int) -> Trial:
            if self._study.every:
                return self._with(method, history=length)
            return replace(self._with(method, history=length - 1), length=length)

        methods = [PATTERN] * (not self._study.every) + ["Transformer", "GCT"]
        rows = [Row(f"{n} key frames, {m}", trial(m, n)) for n in LENGTHS for m in methods]
        return Table(6, "Lengths", self._columns, rows)

    def _observation(self) -> Table:
        seen = Row("observation", self.base, "observation", columns=self._at_step(0))
        return Table(
            7, "With and without observation", self._at_step(1), [seen, Row("normal", self.base)]
        )

    def _at_step(self, step: int) -> list[Column]:
        anywhere = bool(self._study.every)
        return _columns(
            lambda c: (c.step == step) & ((c.remaining == 0) | anywhere), ["accuracy", "map"]
        )


def _columns(
    select: Callable[[Cases], Flags], metrics: Iterable[str], where: str = ""
) -> list[Column]:
    return [Column(HEADINGS[metric] + where, metric, select) for metric in metrics]
