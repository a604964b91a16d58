import sys
from types import SimpleNamespace

import pytest

from pinncheck import main


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """command("verify ring") runs pinncheck in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(words):
        monkeypatch.setattr(sys, "argv", ["pinncheck", *words.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run
