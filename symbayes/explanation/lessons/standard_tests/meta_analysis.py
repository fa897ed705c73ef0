"""The lesson of several t-tests that share one effect size."""

from collections.abc import Sequence
from typing import Self

from symbayes.algebra.kernel import Kernel, product
from symbayes.algebra.regions import Condition
from symbayes.derivation.display import quoted, show
from symbayes.derivation.tree import ELLIPSIS, Label, Leaf, Product, Prose, Step, Table
from symbayes.exact.scalars import variable
from symbayes.explanation import naming
from symbayes.explanation.lessons.groups.legend import cell, shown_rows
from symbayes.explanation.lessons.standard_tests.effect_lesson import EffectLesson
from symbayes.explanation.lessons.standard_tests.effect_priors import EffectPrior
from symbayes.explanation.lessons.standard_tests.likelihood_ratio import Study, ratio_of
from symbayes.explanation.lessons.standard_tests.t_summary import EFFECT, TSummary
from symbayes.explanation.lessons.standard_tests.wording import Wording
from symbayes.explanation.lessons.statement_steps import proportional
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.structure import Structure
from symbayes.runtime.lazy import cached_property


class MetaLesson(EffectLesson):
    """One study is worked in letters, and the studies' likelihood ratios are multiplied."""

    def __init__(
        self, structure: Structure, studies: Sequence[TSummary], prior: EffectPrior
    ) -> None:
        self.structure, self.studies, self.prior = structure, studies, prior
        self.legend = legend = Legend(structure.symbols)
        self.two = any(study.sizes[1:] for study in studies)
        wishes = ("N" if self.two else "n", "nu", "t", "s", "sigma")
        n, df, t, s, sd = (legend.letter(wish) for wish in wishes)
        legend.assume(*(Condition(variable(x), ">") for x in (n, df, s, sd)))
        each = [Label("Λ", str(i + 1), (Leaf(EFFECT),)) for i in range(len(studies))]
        self.ratio = Product(tuple(each if len(each) <= 3 else (each[0], ELLIPSIS, each[-1])))
        self.study = Study(variable(n), variable(df), variable(t), variable(s), sd)

    def on(self, structure: Structure) -> Self:
        return type(self)(structure, self.studies, self.prior)

    @cached_property
    def meaning(self) -> Kernel:
        return product(map(ratio_of, self.studies))

    @cached_property
    def ratio_steps(self) -> list[Step]:
        own, sd = self.study, Leaf(self.study.sd)
        effect = "The mean is" if not self.two else "The means of its two samples differ by"
        if len({len(study.sizes) for study in self.studies}) > 1:
            effect = "The mean of one sample, or the difference between the means of two, is"
        model = (
            *("In each study the observations are independent and normal, with a standard "),
            *("deviation ", sd, " of the study's own. "),
            f"{effect} ",
            *(show(variable(EFFECT) * variable(own.sd)), ", where the effect size ", Leaf(EFFECT)),
            " is the same in every study. ",
            *self.prior.hypotheses(),
            *(" Both hypotheses give each ", sd, " the improper prior "),
            quoted(1 / variable(own.sd)),
            ", and the mean of each second sample a flat one." if self.two else ".",
        )
        free = [EFFECT, own.sd]
        chain = proportional(Label("L", arguments=naming.names(free)), [own.likelihood], free)
        words = (
            f"Take one study{', with its second mean integrated out' * self.two}. Here ",
            *(show(own.s), f" is its {'pooled ' * self.two}standard deviation, whose value will "),
            "not matter.",
        )
        combined = (
            *("The studies are independent given ", Leaf(EFFECT), ", so their likelihood ratios "),
            *("multiply. That of all the data is ", self.ratio, "."),
        )
        return [
            self._table_step(),
            Step(model, detail="brief"),
            Step(words, (self.legend.in_letters(chain),), detail="brief"),
            *own.ratio_steps(self.legend),
            Step(combined, detail="brief"),
        ]

    def _table_step(self) -> Step:
        own, count = self.study, len(self.studies)
        kept, hidden = shown_rows(count)
        sizes: list[Prose] = [(Label("n", k),) for k in "12" if self.two]
        letters: list[Prose] = [(show(own.t),), *sizes, (show(own.n),), (show(own.df),)]

        def row(i: int) -> tuple[Prose, ...]:
            study = self.studies[i]
            counts = [*((quoted(n),) for n in study.sizes), ()][: len(sizes)]
            return (str(i + 1),), cell(study.t), *counts, cell(study.effective_size), cell(study.df)

        words = (
            "The table has the statistic ",
            *(show(own.t), f" of each of the {count:,} studies, its "),
            *(
                f"{'effective ' * self.two}sample size ",
                show(own.n),
                " and its degrees of freedom ",
            ),
            *(show(own.df), "."),
            " The effective size of two samples is their product over their sum." * self.two,
            hidden,
        )
        rows = (None if i is None else row(i) for i in kept)
        table = Table((("study",), *letters), tuple(rows))
        return Step(words, table=table, detail="brief", from_decimals=True)

    def wording(self) -> Wording:
        total = sum(sum(study.sizes) for study in self.studies)
        summary = (f"{len(self.studies):,} studies with a total sample size of {total:,}",)
        question = "Do the studies, taken together, show an effect?"
        return self.prior.wording("meta-analysis of t-tests", summary, question)
