"""The fuzzer's targets, on a few seeded inputs each. `make fuzz` goes much further."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
@settings(max_examples=15)
@given(chance=st.randoms(use_true_random=True))
def test_a_parser_keeps_its_invariant(name, chance):
    target = TARGETS[name]
    for seed in target.seeds:
        target(seed)
        for _ in range(5):
            target(target.mutate(seed, chance))
