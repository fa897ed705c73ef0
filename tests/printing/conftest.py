import pytest


@pytest.fixture
def typeset(tmp_path, compiled):
    """The text that a fragment compiles to. It may be too long for a page, but not too wide."""

    def run(fragment, documentclass="{article}"):
        path = tmp_path / "page.tex"
        path.write_text(
            f"\\documentclass{documentclass}\n\\usepackage{{amsmath,booktabs}}\n"
            f"\\begin{{document}}\n{fragment}\n\\end{{document}}\n"
        )
        return "\n".join(compiled(path, boxes="h"))

    return run
