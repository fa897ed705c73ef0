"""How an object that can write itself shows in a terminal and in Jupyter."""


class Printable:
    """Prints as its `to_text()`, and shows in a notebook as its `to_markdown()`."""

    def to_text(self) -> str:
        raise NotImplementedError

    def to_markdown(self) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_markdown_(self) -> str:
        return self.to_markdown()
