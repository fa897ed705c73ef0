"""Writing a document and its figures to a folder, and compiling it with pdflatex."""

import hashlib
import itertools
import os
import re
import shutil
import subprocess
import tempfile
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from symbayes import limits
from symbayes.errors import DocumentError

Files: TypeAlias = Mapping[str, bytes]
"""Contents by file name, with the document itself last."""

Sources: TypeAlias = Callable[[Path], Files]
"""Gives the files of a document at a path: for a PDF, those of its LaTeX."""

_INSTALL = (
    "Install TeX Live (on Debian: texlive-latex-base, texlive-latex-recommended and "
    "texlive-pictures) or MiKTeX"
)


def slug(name: str) -> str:
    """Those letters and digits of a name that every program accepts in a file's name."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[A-Za-z0-9]+", letters))[:40]


def figure_prefix(path: Path) -> str:
    """What the names of this file's figures start with, and those of no other file."""
    digest = hashlib.sha256(os.fsencode(path.name)).hexdigest()[:8]
    return f"{slug(path.stem) or 'figure'}-{digest}-"


def source_path(path: Path) -> Path:
    """The path for which `save` asks its sources."""
    return Path("document.tex") if path.suffix.lower() == ".pdf" else path


def save(path: Path, sources: Sources) -> None:
    try:
        if path.suffix.lower() == ".pdf":
            _write_pdf(path, sources)
        else:
            _write(path, sources(path))
    except DocumentError:
        raise
    except OSError as error:
        raise DocumentError(
            f"{path} could not be written: {error.strerror}. Choose a place that you can "
            "write to, and close any program that holds the file."
        ) from error


def _write(path: Path, files: Files) -> None:
    """Write everything aside, and only then move it into place. A link is written through."""
    path.parent.mkdir(parents=True, exist_ok=True)
    targets = [Path(os.path.realpath(path.with_name(name))) for name in files]
    # In the target's own folder: on Windows, a file from a temporary folder stays private.
    drafts = [target.with_name(f".{os.urandom(8).hex()}{path.suffix}") for target in targets]
    try:
        for draft, target, content in zip(drafts, targets, files.values(), strict=True):
            _write_in_place_of(target, draft, content)
        for draft, target in zip(drafts, targets, strict=True):
            os.replace(draft, target)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)
    # Figures of an earlier version could give away its answers.
    for old in path.parent.glob(f"{figure_prefix(path)}*"):
        if old.name not in files and re.search(r"-\d+\.(pdf|png)$", old.name):
            old.unlink(missing_ok=True)


def _write_in_place_of(target: Path, draft: Path, content: bytes) -> None:
    """A draft with the target's owners and permissions, or else those of any new file."""
    if not os.path.lexists(target):
        draft.write_bytes(content)
        return
    if not target.is_file():
        raise DocumentError(f"{target} is not an ordinary file. Save under another name.")
    draft.touch(mode=0o600)
    draft.write_bytes(content)
    if os.name == "posix":
        old = target.stat()
        for owners in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):  # not everyone may give a file away
                os.chown(draft, *owners)
    shutil.copymode(target, draft)


def _write_pdf(path: Path, sources: Sources) -> None:
    """Compile in a folder apart."""
    try:
        pdf = _compiled(sources(source_path(path)), path.parent)
    except DocumentError as error:
        endings = itertools.chain([""], (f"-{n}" for n in itertools.count(1)))
        names = (path.with_name(f"{path.stem}{ending}.tex") for ending in endings)
        kept = next(name for name in names if not name.exists())
        _write(kept, sources(kept))
        raise DocumentError(f"{error} The source is kept as {kept}.") from None
    _write(path, {path.name: pdf})


def _compiled(files: Files, home: Path) -> bytes:
    program = shutil.which("pdflatex")
    if program is None:
        raise DocumentError(f"A PDF needs pdflatex, which is not on the PATH. {_INSTALL}.")
    # Raw LaTeX may name files beside the document. An empty last entry is TeX's own path.
    inputs = os.pathsep.join([".", str(home.resolve()), os.environ.get("TEXINPUTS", "")])
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        try:
            done = subprocess.run(
                [program, "-no-shell-escape", "-interaction=batchmode", "-halt-on-error", name],
                cwd=folder,
                env=os.environ | {"TEXINPUTS": inputs},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=limits.COMPILE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise DocumentError(
                f"pdflatex was stopped after {limits.COMPILE_SECONDS} s. "
                "Look for a loop in raw LaTeX."
            ) from None
        pdf, log = (Path(folder, name).with_suffix(suffix) for suffix in (".pdf", ".log"))
        if done.returncode or not pdf.exists():
            raise DocumentError(_complaint(log.read_bytes() if log.exists() else done.stderr))
        return pdf.read_bytes()


def _complaint(log: bytes) -> str:
    text = log.decode(errors="replace")
    lines = re.findall(r"^(?:! (?! ==>).*|l\.\d+.*|No pages of output.*)", text, re.MULTILINE)
    said = " ".join(lines[:2]) or text[-200:]
    remedy = _INSTALL if re.search(r"\.(sty|cls)' not found", said) else "Check any raw LaTeX"
    return f'pdflatex failed with "{said.strip()}". {remedy}.'
