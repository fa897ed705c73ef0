"""Random whole models, held against an oracle that is written from their descriptions alone."""

import pytest
from differential.trials import draw, trial

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize(
    "seed", [*range(1281, 1312), *range(-14, 0), 4053, 20104, 42171, 920392, 920409]
)
def test_a_random_model(seed):
    case = draw(seed)
    print(case.source)
    trial(case)
