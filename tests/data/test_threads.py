import pytest
from threadpoolctl import threadpool_limits

from skl_linear._data import threads


class Bracketed(str):
    def __add__(self, other):
        return Bracketed(f"({self} {other})")


def by_halves(start, stop):
    middle = (start + stop) // 2
    return (
        str(start) if start == middle else f"({by_halves(start, middle)} {by_halves(middle, stop)})"
    )


@pytest.mark.parametrize("n_threads", [1, 2, 3])
def test_terms_are_added_in_one_order_on_any_number_of_threads(n_threads):
    with threadpool_limits(n_threads), threads.own_threads():
        for count in range(1, 40):
            assert threads.tree_sum(Bracketed, count) == by_halves(0, count)
