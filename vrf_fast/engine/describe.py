"""A loaded model as text."""

import textwrap

from vrf_fast import __version__, _core
from vrf_fast.engine.forecaster import Forecaster
from vrf_fast.text import printable

_INDENT, _WIDTH = 14, 100


def describe(forecaster: Forecaster) -> str:
    model, config = forecaster.model, forecaster.config
    shape, words = config.architecture, config.vocabulary
    objects: dict[str, list[str]] = {}
    for subject, object_ in words.pairs:
        objects.setdefault(subject, []).append(object_)
    clock = f"every {config.period} s" if config.every else "a dataset's own"
    facts = {
        "model": forecaster.source,
        "categories": ", ".join(words.categories),
        "pairs": "\n".join(f"{subject}: {', '.join(names)}" for subject, names in objects.items()),
        "predicates": ", ".join(words.outputs)
        + (" (several at once)" if words.multi_label else " (one at a time)"),
        "key frames": f"{clock}; reads {shape.history}, forecasts {shape.horizon}",
        "features": ", ".join(shape.features) + f" ({config.backbone})" * bool(config.backbone),
        "size": (
            f"{sum(w.size for w in model.weights.values()):,} weights; d_graph {shape.d_graph}, "
            f"d_model {shape.d_model}, {shape.heads} heads, feed-forward {shape.d_feed_forward}, "
            f"{shape.encoder_layers} + {shape.decoder_layers} layers"
        ),
    }
    engine = (
        f"vrf-fast {__version__}, {forecaster.threads} threads, {forecaster.instruction_set} "
        f"(available: {', '.join(_core.instruction_sets())})"
    )
    entries = [*facts.items(), *model.card.items(), ("engine", engine)]
    return "\n".join(_entry(heading, text) for heading, text in entries)


def _entry(heading: str, text: str) -> str:
    lines = [
        line
        for paragraph in text.split("\n")
        for line in textwrap.wrap(
            printable(paragraph), _WIDTH - _INDENT, break_long_words=False, break_on_hyphens=False
        )
    ]
    return f"{printable(heading):{_INDENT - 1}} " + f"\n{'':{_INDENT}}".join(lines)
