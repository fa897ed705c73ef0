"""Runs the same inputs through a peer, which times itself so that its start-up is left out.

Each function returns the mean seconds an input and the natural logarithm of each answer.
"""

import shutil
import subprocess
import time

import mpmath
from sympy.core.cache import clear_cache

ROUNDS = 5
ROUND_SECONDS = 0.3  # a short job repeats for so long, in every language alike


class MissingError(Exception):
    """The peer is not installed."""


def _run(command, script):
    if shutil.which(command[0]) is None:
        raise MissingError
    done = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
    if "@missing" in done.stdout:
        raise MissingError
    lines = [line.split() for line in done.stdout.splitlines() if line.startswith("@")]
    seconds = min(float(value) for tag, value in lines if tag == "@time")
    return seconds, [float(value.replace("b", "e")) for tag, value in lines if tag == "@log"]


def maxima(calls):
    script = f"""
    display2d: false$ fpprec: 60$ work() := [{", ".join(calls)}]$
    for round thru {ROUNDS} do block([start: elapsed_real_time(), count: 0],
      while elapsed_real_time() - start < {ROUND_SECONDS} do
        (answers: work(), count: count + 1),
      print("@time", (elapsed_real_time() - start) / count / {len(calls)}))$
    for a in answers do print("@log", float(log(bfloat(a))))$
    """
    return _run(["maxima", "--very-quiet"], script)


def pari(calls):
    script = f"""
    default(parisizemax, 2^32);
    area(f) = my(p = intformal(f)); subst(p, x, 1) - subst(p, x, 1/2);
    {{for(round = 1, {ROUNDS}, start = getwalltime(); count = 0;
      while(getwalltime() - start < {ROUND_SECONDS} * 1000,
        answers = [{", ".join(calls)}]; count++);
      printf("@time %.9f\\n", (getwalltime() - start) / count / {len(calls)} / 1000.));
    for(i = 1, #answers, printf("@log %.15f\\n", log(answers[i] * 1.)))}}
    """
    return _run(["gp", "-q", "-f"], script)


def r(calls):
    script = f"""
    if (!suppressMessages(require(BayesFactor))) {{ cat("@missing\\n"); quit() }}
    work <- function() c({", ".join(calls)})
    for (round in 1:{ROUNDS}) {{
      start <- as.numeric(Sys.time()); count <- 0
      while ((seconds <- as.numeric(Sys.time()) - start) < {ROUND_SECONDS}) {{
        answers <- work(); count <- count + 1
      }}
      cat("@time", seconds / count / {len(calls)}, "\\n")
    }}
    cat(sprintf("@log %.15f\\n", answers), sep = "")
    """
    return _run(["R", "--no-echo", "--no-save"], script)


def python(function, inputs):
    """Time a Python function, with SymPy's cache cleared before each call."""
    rounds = []
    while len(rounds) < ROUNDS and sum(rounds) < 5:
        seconds, count, end = 0.0, 0, time.perf_counter() + ROUND_SECONDS
        while time.perf_counter() < end:
            answers, count = [], count + 1
            for arguments in inputs:
                clear_cache()
                start = time.perf_counter()
                answers.append(function(*arguments))
                seconds += time.perf_counter() - start
        rounds.append(seconds / count)
    return min(rounds) / len(inputs), [_log(answer) for answer in answers]


def _log(answer):
    if isinstance(answer, float):
        return float(mpmath.log(answer))
    if hasattr(answer, "q"):
        return float(mpmath.log(int(answer.p)) - mpmath.log(int(answer.q)))
    return float(mpmath.log(mpmath.mpf(answer.evalf(20, maxn=2000))))
