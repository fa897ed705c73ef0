"""Greek letters and mathematical signs in Unicode, TeX and ASCII, and the parts of a name."""

import re
import unicodedata
from typing import NamedTuple

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "sigma tau upsilon phi chi psi omega"
)
GREEK = dict(zip(_GREEK_NAMES.split(), "αβγδεζηθικλμνξοπρστυφχψω", strict=True))
GREEK |= {name.title(): letter.upper() for name, letter in GREEK.items()}
GREEK |= {"lamda": "λ", "varepsilon": "ε", "vartheta": "ϑ", "varphi": "φ", "varsigma": "ς"}

SUBSCRIPTS = dict(zip("0123456789+-aehijklmnoprstx", "₀₁₂₃₄₅₆₇₈₉₊₋ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜₓ", strict=True))
SUPERSCRIPTS = dict(zip("0123456789+-abiknx", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ᵃᵇⁱᵏⁿˣ", strict=True))
ACCENTS = {"bar": "\u0304", "hat": "\u0302", "tilde": "\u0303"}


class Glyph(NamedTuple):
    tex: str
    ascii: str


# TeX has no commands for the Greek letters that look like Latin ones.
_LATIN = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
_TABLE = r"""
    − - -              ± \pm +/-            ∓ \mp -/+          × \times x         · \cdot *
    ⋅ \cdot *          ÷ \div /             ≤ \le <=           ≥ \ge >=           ≠ \ne !=
    ≈ \approx ~=       ∼ \sim ~             ≃ \simeq ~=        ≡ \equiv ==        ∝ \propto ~
    ≪ \ll <<           ≫ \gg >>             ∞ \infty oo        ∈ \in in           ∉ \notin !in
    ⊂ \subset subset   ⊆ \subseteq subset   ∪ \cup union       ∩ \cap intersect   ∅ \emptyset {}
    → \to ->           ← \leftarrow <-      ⇒ \Rightarrow =>   ⇔ \Leftrightarrow <=>
    ↔ \leftrightarrow <->                   ↦ \mapsto |->      ∫ \int integral    ∑ \sum sum
    ∏ \prod product    ∂ \partial d         ∇ \nabla grad      √ \sqrt{\,} sqrt   ∣ \mid |
    ⋯ \cdots ...       … \ldots ...         ⋮ \vdots :         ′ \prime '         ° {}^{\circ} deg
    ∀ \forall all      ∃ \exists exists     ¬ \neg not         ∧ \wedge and       ∨ \vee or
    ⊥ \perp perp       ℓ \ell l             µ \mu mu           ϕ \phi phi         ϵ \epsilon epsilon
    ℝ \mathbf{R} R     ℕ \mathbf{N} N       ℤ \mathbf{Z} Z     ℚ \mathbf{Q} Q     • \bullet *
    ½ \tfrac{1}{2} 1/2 ⅓ \tfrac{1}{3} 1/3   ¼ \tfrac{1}{4} 1/4 ¾ \tfrac{3}{4} 3/4 ⅔ \tfrac{2}{3} 2/3
    ⌊ \lfloor floor(   ⌋ \rfloor )          ⌈ \lceil ceil(     ⌉ \rceil )
"""
_CELLS = _TABLE.split()
SIGNS = {
    letter: Glyph(rf"\mathrm{{{_LATIN[letter]}}}" if letter in _LATIN else "\\" + name, name)
    for name, letter in reversed(GREEK.items())
} | {_CELLS[i]: Glyph(_CELLS[i + 1], _CELLS[i + 2]) for i in range(0, len(_CELLS), 3)}


class Name(NamedTuple):
    """A symbol's name in parts: theta_1 and θ₁ are θ with 1 below, and xbar is x with a bar."""

    stem: str
    accent: str = ""
    subscript: str = ""


_NAME = re.compile(r"(?P<stem>[^\W\d_]+?)(?:_?(?P<accent>bar|hat|tilde))?(?:_(.+)|([0-9₀-₉]+))?")


def primed(name: str) -> tuple[str, int]:
    """A name without the primes at its end, and their number."""
    stem = name.rstrip("'′") or name
    return stem, len(name) - len(stem)


def parts(name: str) -> Name:
    found = _NAME.fullmatch(name)
    if found is None:
        return Name(name)
    stem, accent, word, digits = found.groups("")
    if accent and len(GREEK.get(stem, stem)) > 1:
        stem, accent = name[: found.end("accent")], ""
    below = GREEK.get(word, word) or unicodedata.normalize("NFKC", digits)
    return Name(GREEK.get(stem, stem), accent, below)


def columns(text: str) -> int:
    """The width of some text in a terminal."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text if c >= "\u1100")
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))
