"""The start of a file, by which its format is recognised."""

from pathlib import Path

from vrf_fast.errors import VrfError
from vrf_fast.readers.options import MAX_FILE_BYTES

_BYTES = 2**16


class Head:
    def __init__(self, path: Path) -> None:
        if not path.is_file() and path.stat():
            raise VrfError("it is not a regular file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise VrfError(f"it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
        with path.open("rb") as file:
            start = file.read(_BYTES)
        self.is_parquet, self.is_zip = start.startswith(b"PAR1"), start.startswith(b"PK\3\4")
        self.text = "" if self.is_parquet else start.decode("utf-8-sig", "replace")

    def check_is_text(self) -> None:
        if not self.text.strip():
            raise VrfError("it is empty")
        if "\0" in self.text:
            raise VrfError("it is not text in UTF-8; save it as that")
