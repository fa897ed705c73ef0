"""A way into SymPy, which never looks at a clock, and takes exponential time on nested functions.

It is a timer of processor time, which only the main thread of a Unix process can have.
"""

import signal
from collections.abc import Callable
from types import FrameType

_INTERVAL = 0.5  # seconds


def set_alarm(ring: Callable[[], None]) -> bool:
    """Call `ring` now and then while SymPy is running; False if the timer cannot be had."""

    def handle(_: int, frame: FrameType | None) -> None:
        while frame and (package := str(frame.f_globals.get("__name__")).split(".")[0]) != "sympy":
            frame = None if package == "symbayes" else frame.f_back
        if frame:
            ring()

    try:
        timer, number = signal.ITIMER_VIRTUAL, signal.SIGVTALRM
        if signal.getsignal(number) != signal.SIG_DFL or any(signal.getitimer(timer)):
            return False
        signal.signal(number, handle)
        signal.setitimer(timer, _INTERVAL, _INTERVAL)
    except (AttributeError, ValueError, OSError):
        return False
    return True


def clear_alarm() -> None:
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    # By default the signal ends the process, so one that is on its way is discarded first.
    for action in (signal.SIG_IGN, signal.SIG_DFL):
        signal.signal(signal.SIGVTALRM, action)
