"""Saving acts as writing to the file would: links, permissions and owners stay."""

import os
import stat

import pytest

from symbayes import Document, SymbayesError

pytestmark = pytest.mark.skipif(os.name != "posix", reason="links and modes are those of POSIX")
NOTES = Document("New")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("exists", [True, False])
def test_a_chain_of_links_is_written_through(exists, tmp_path):
    real, middle, link = tmp_path / "site" / "page", tmp_path / "middle", tmp_path / "a.md"
    real.parent.mkdir()
    if exists:
        real.write_text("Old")
    middle.symlink_to("site/page")
    link.symlink_to(middle)
    assert NOTES.save(link) == link
    assert link.is_symlink() and middle.is_symlink() and real.read_text() == "# New\n"
    assert list(real.parent.iterdir()) == [real]


@pytest.mark.parametrize("permissions", [0o600, 0o664, 0o444])
def test_a_file_keeps_its_permissions(permissions, tmp_path):
    path = tmp_path / "a.md"
    path.touch()
    path.chmod(permissions)
    assert mode(NOTES.save(path)) == permissions and path.read_text() == "# New\n"


def test_a_file_keeps_its_group(tmp_path):
    path = tmp_path / "a.md"
    path.touch()
    groups = set(os.getgroups() if os.geteuid() else [1, 2]) - {path.stat().st_gid}
    if not groups:
        pytest.skip("the user is in one group only")
    os.chown(path, -1, group := min(groups))
    assert NOTES.save(path).stat().st_gid == group


def test_a_new_file_is_made_in_its_own_folder_like_any_other(tmp_path, monkeypatch):
    """Windows gives a file the permissions of the folder in which it was made."""
    moved, replace = [], os.replace
    monkeypatch.setattr(os, "replace", lambda a, b: (moved.append(a.parent), replace(a, b)))
    (tmp_path / "plain").touch()
    assert mode(NOTES.save(tmp_path / "a.tex")) == mode(tmp_path / "plain")
    assert moved == [tmp_path.resolve()]


def test_a_loop_of_links_and_a_pipe_are_refused(tmp_path):
    (tmp_path / "a.md").symlink_to("a.md")
    os.mkfifo(tmp_path / "b.md")
    for name in ("a.md", "b.md"):
        with pytest.raises(SymbayesError, match="not an ordinary file"):
            NOTES.save(tmp_path / name)
    assert len(list(tmp_path.iterdir())) == 2
