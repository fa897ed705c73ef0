import io

import pytest

from symbayes.exact import progress as module


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "delay", "shown"),
    [(Terminal, 0, True), (Terminal, 60, False), (io.StringIO, 0, False)],
)
def test_a_bar_appears_only_on_a_terminal_after_the_delay(monkeypatch, stream, delay, shown):
    monkeypatch.setattr("sys.stderr", written := stream())
    monkeypatch.setattr(module, "_DELAY", delay)
    assert list(module.progress(range(3), "Counting")) == [0, 1, 2]
    assert ("Counting" in written.getvalue()) == shown
