"""A long run of random models. Each finding is printed as source that can be pasted into Python.

From the folder `tests`, run `python -m differential MINUTES FIRST_SEED`. A run from -1000000 asks
the questions that follow a posterior.
"""

import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

from differential.trials import draw, trial

REFUSAL_SECONDS, SECONDS = 15, 60  # a refusal is due in about 10 s; work that ends may take longer


class Slow(BaseException):
    """A call has used up its processor time."""


def _is_ours(frame):
    return Path(frame.filename).parent == Path(__file__).parent and frame.name != "interrupt"


def run(minutes, seed):
    def interrupt(*_):
        raise Slow

    signal.signal(signal.SIGPROF, interrupt)
    warnings.simplefilter("ignore", RuntimeWarning)
    end, tally = time.monotonic() + 60 * minutes, Counter()
    while time.monotonic() < end:
        case = draw(seed)
        try:
            outcome = trial(case, lambda: signal.setitimer(signal.ITIMER_PROF, SECONDS))
            waited = SECONDS - signal.getitimer(signal.ITIMER_PROF)[0]
            assert outcome not in ("refused", "unsolved") or waited < REFUSAL_SECONDS, "too late"
        except (Exception, Slow) as error:
            signal.setitimer(signal.ITIMER_PROF, 0)
            outcome, frames = type(error).__name__, traceback.extract_tb(error.__traceback__)
            line = [f.line for f in frames if _is_ours(f)][-1]
            print(
                f"{seed} {case.source}\n    {outcome} at {line[:40]}: {str(error)[:300]}",
                flush=True,
            )
        signal.setitimer(signal.ITIMER_PROF, 0)
        tally[outcome] += 1
        seed += 1
    print(f"{tally.total()} cases, up to seed {seed - 1}: {dict(tally)}")


if __name__ == "__main__":
    run(float(sys.argv[1]), int(sys.argv[2]))
