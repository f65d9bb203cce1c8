"""Run commands in this process, from a scratch folder."""

import json
from dataclasses import dataclass

import pytest

from suffice.cli.app import run


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """``cli("select", path, "-k", 3)`` runs a command and returns its ``Outcome``."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call
