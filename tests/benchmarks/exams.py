"""Times the worked example's exam for 200 students: python tests/benchmarks/exams.py"""

import runpy
import tempfile
import time
from pathlib import Path

from symbayes import exam

EXAMPLE = Path(__file__).parents[2] / "worked_examples" / "exam.py"

if __name__ == "__main__":
    build = runpy.run_path(str(EXAMPLE))["build"]
    for suffix in (".tex", ".html", ".xml", ".pdf"):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            exam(build, range(200), Path(folder, f"test{suffix}"), seed=suffix)
            print(f"| {suffix} | {time.perf_counter() - start:.0f} s |", flush=True)
