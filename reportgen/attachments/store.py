"""Reads each attached file once, however many models and groups use it."""

import hashlib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from reportgen.config import Config
from reportgen.config.spec import portable_path
from reportgen.data import Dataset
from reportgen.data.files import read_bytes, unpack
from reportgen.data.table import Source
from reportgen.errors import InputError

Parsed = TypeVar("Parsed")


class Attachments:
    """`kept` has the positions, among the source's rows, of the rows that any dataset uses.
    `hashes` has the SHA-256 of each file read, by a name that holds on another machine."""

    def __init__(self, config: Config, datasets: Iterable[Dataset]) -> None:
        self.config = config
        self.kept = np.sort(np.concatenate([np.zeros(0, int), *(d.positions for d in datasets)]))
        self.hashes: dict[str, str] = {}
        self._parsed: dict[tuple[str, object], Any] = {}

    def read(self, path: str, parse: Callable[[bytes, Source], Parsed], *keys: str) -> Parsed:
        """`keys` say where the config names the file."""
        if (path, parse) not in self._parsed:
            try:
                self._parsed[path, parse] = parse(*self._content(path, keys))
            except InputError as error:
                self._parsed[path, parse] = error
        if isinstance(found := self._parsed[path, parse], InputError):
            raise found
        return found

    def _content(self, path: str, keys: tuple[str, ...]) -> tuple[bytes, Source]:
        file = self.config.resolve(path)
        source = Source(file.name, "line")
        stored = read_bytes(file, source, self.config.place(*keys))
        digest, name = hashlib.sha256(stored).hexdigest(), portable_path(path)
        # Absolute paths in different folders can end in the same name.
        if self.hashes.setdefault(name, digest) != digest:
            self.hashes[f"{name} ({keys[1]})"] = digest
        try:
            return unpack(stored, source)[0], source
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each decompressor has errors of its own
            raise source.error("The compressed file is damaged.", "Save it again.") from error
