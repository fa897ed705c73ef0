"""Times every feature through every interface, at a textbook's size and at ten times that:
python tests/benchmarks/features.py [parts of rows' names]

A row has a process of its own. It builds one answer and asks it each thing in turn, so a cell is
the CPU time that its column adds to those on its left.
"""

import gc
import io
import multiprocessing
import resource
import signal
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from matplotlib.figure import Figure
from problems import PROBLEMS, theta

import symbayes as sb

PATIENCE = 5  # seconds for one cell


def parts(subject):
    """A subject's answer, distribution and notes. A pair gives the notes and the answer itself."""
    case = SimpleNamespace(subject=subject, answer=subject)
    if type(subject) is tuple:
        case.notes, case.answer = subject
    elif isinstance(subject, sb.Model):
        case.notes, case.belief = subject, lambda: subject.posterior(theta)
        case.answer = case.belief().mean()
    elif isinstance(subject, sb.Distribution):
        case.belief, case.answer = lambda: subject, subject.median()
    elif hasattr(subject, "inclusion_table"):
        case.notes, case.answer = subject, subject.bayes_factor()
    elif hasattr(subject, "sentence"):
        case.notes = subject
        if hasattr(type(subject), "effect"):
            case.belief = lambda: subject.effect
    return case


def tables(case):
    if hasattr(case, "belief"):
        return str(case.belief().summary())
    fit = case.subject
    return str(fit.table()), str(fit.effects() if hasattr(fit, "effects") else fit.coefficients())


def interval(case):
    working = case.belief().interval().derivation
    return str(working), working.verify()


def plot(case):
    figure = Figure()
    options = {"symbol": theta} if isinstance(case.subject, sb.Model) else {}
    case.subject.plot(figure.subplots(), **options)
    figure.savefig(io.BytesIO(), format="pdf")


def save(case, suffix):
    if isinstance(case.subject, sb.Document):
        document = case.subject
    elif hasattr(case, "notes") and suffix != "xml":
        document = case.document = getattr(case, "document", None) or sb.handout(case.notes)
    else:
        document = sb.Document("A quiz").question("Find it.", answer=case.answer, marks=1)
    with tempfile.TemporaryDirectory() as folder:
        options = {} if suffix == "xml" else {"solutions": True}
        document.save(Path(folder, f"notes.{suffix}"), **options)


# Each comes with the attributes that it applies to, of which one is enough.
INTERFACES = {
    "digits": ("answer", lambda c: str(c.answer)),
    "value": ("answer.value", lambda c: c.answer.value),
    "check": ("answer.check", lambda c: c.answer.check()),
    "text": ("answer.derivation", lambda c: c.answer.derivation.to_text()),
    "Markdown": ("answer.derivation", lambda c: c.answer.derivation.to_markdown()),
    "LaTeX": ("answer.derivation", lambda c: c.answer.derivation.to_latex()),
    "verify": ("answer.derivation", lambda c: c.answer.derivation.verify()),
    "summary": ("belief subject.inclusion_table", tables),
    "interval": ("belief", interval),
    "hdi": ("belief", lambda c: str(c.belief().hdi(0.9))),
    "draws": ("belief", lambda c: c.belief().sample(10_000, seed=1)),
    "plot": ("subject.plot", plot),
    "handout": ("subject", lambda c: save(c, "tex")),
    "HTML": ("subject.save", lambda c: save(c, "html")),
    "Moodle": ("subject.save answer.value", lambda c: save(c, "xml")),
}


def has(case, path):
    owner, _, name = path.partition(".")
    return hasattr(case, owner) and (not name or name in dir(getattr(case, owner)))


class Late(BaseException):
    pass


def interrupt(*_):
    raise Late


def measure(job, argument):
    """What the job gives, and its CPU seconds or its refusal."""
    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, PATIENCE)
    start = time.thread_time()  # Linux reads the whole process's in ticks while a timer is set
    try:
        return job(argument), time.thread_time() - start
    except Late:
        return None, PATIENCE
    except sb.SymbayesError as refusal:
        return None, str(refusal)
    except Exception as fault:
        return None, f"CRASH {fault!r}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def row(name, n):
    """The cells, and the peak memory in MB."""
    case, built = measure(lambda n: parts(PROBLEMS[name][1](n)), n)
    cells = {"build": built}
    for column, (needs, job) in INTERFACES.items():
        if any(has(case, path) for path in needs.split()):
            cells[column] = measure(job, case)[1]
    return cells, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def written(cell):
    if isinstance(cell, str):
        return "CRASH" if cell.startswith("CRASH") else "refused"
    return "" if cell is None else ">" * (cell >= PATIENCE) + f"{1000 * cell:,.0f}"


def main(*wanted):
    for name in "beta", "t-test", "coin sheet":  # first-use imports are not what is timed
        row(name, 7)
    gc.freeze()
    columns, found = ["build", *INTERFACES], {}
    print("| ms | n |", " | ".join(columns), "| MB |\n|---|" + "--:|" * (len(columns) + 2))
    for name, (size, _) in PROBLEMS.items():
        for n in (size, 10 * size) if any(part in name for part in wanted or [""]) else ():
            with multiprocessing.get_context("fork").Pool(1) as pool:
                cells, memory = pool.apply(row, (name, n))
            found |= {(n > size, f"{name}, n = {n}: {key}"): cell for key, cell in cells.items()}
            line = " | ".join(written(cells.get(column)) for column in columns)
            print(f"| {name} | {n:,} | {line} | {memory} |", flush=True)
    times = {key: cell for key, cell in found.items() if not isinstance(cell, str)}
    print(f"\n{len(found):,} cells took {sum(times.values()):.0f} s.")
    for large, title in enumerate(["at a textbook's size", "at ten times that"]):
        print(f"\nThe slowest {title}:")
        for key in sorted((k for k in times if k[0] == large), key=times.get, reverse=True)[:10]:
            print(f"{written(times[key]):>8} ms  {key[1]}")
    for key in sorted(found.keys() - times.keys()):
        print(f"Refused, {key[1]}: {found[key]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
