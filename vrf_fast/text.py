"""Text for terminals."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """Spells out control characters, so that a name from a file cannot steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def columns(rows: Sequence[Sequence[str]]) -> str:
    """Lines a table up: its first column to the left, the others to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    first, *rest = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], rest)]).rstrip() for row in cells
    )
