"""Numbered bundles in a folder that several processes or machines may share."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from rffi_radio.settings import Protocol
from rffi_store.bundle import Bundle, BundleError, write_bundle

PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)
NUMBER = re.compile(r"[1-9][0-9]*")


class ModelStore:
    """FOLDER/wifi/1, FOLDER/wifi/2, ... A bundle appears whole or not at all, and is never changed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def names(self) -> list[str]:
        """Oldest first within each protocol."""
        return [f"{protocol}/{number}" for protocol in PROTOCOLS for number in self._numbers(protocol)]

    def open(self, name: str) -> Bundle:
        names = self.names()
        if name not in names:
            raise BundleError(f"no model is named {name!r}; the store holds {', '.join(names) or 'none'}")
        bundle = Bundle.open(self.folder / name)
        if bundle.name != name:
            raise BundleError(f"{name} holds a {bundle.protocol} model")
        return bundle

    def publish(self, files: Mapping[str, bytes]) -> Bundle:
        """Add a bundle under its protocol's next number. Publishing does not make it the active model."""
        with self._staged(files) as staged:
            number = max(self._numbers(staged.protocol), default=0) + 1
            while not self._claim(staged, number):
                number += 1
        return self.open(f"{staged.protocol}/{number}")

    def _numbers(self, protocol: Protocol) -> list[int]:
        return sorted(int(path.name) for path in (self.folder / protocol).glob("*") if NUMBER.fullmatch(path.name))

    @contextmanager
    def _staged(self, files: Mapping[str, bytes]) -> Iterator[Bundle]:
        path = self.folder / f".staging-{uuid.uuid4().hex}"
        try:
            yield write_bundle(path, files)
        finally:
            shutil.rmtree(path, ignore_errors=True)

    def _claim(self, staged: Bundle, number: int) -> bool:
        """Renaming a folder onto a full one fails, so of two processes only one gets the number."""
        target = self.folder / staged.protocol / str(number)
        target.parent.mkdir(exist_ok=True)
        try:
            staged.path.rename(target)
        except OSError:
            if target.exists():
                return False
            raise
        for folder in (target, target.parent, self.folder):
            _sync_folder(folder)
        return True


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
