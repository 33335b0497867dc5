import pytest

from bot.oracles.spelling import holds
from bot.recipe.claims import Quote


@pytest.mark.parametrize(
    ("pasted", "shown"),
    [
        ("1.0", "np.float64(1.0)"),
        ("[True, 'a']", '[np.True_, np.str_("a")]'),
        ("array([ 1.,  2.50])", "array([1.0, 2.5])"),
        ("<Thing at 0x7f001234>", "<Thing at 0x55aa9999>"),
        ("0.5922", "0.59229952"),
        ("0.3", "0.30000000000000004"),
        ("first\n(3, 1)\nlast", "(3, 1)"),
        ("x.shape == (3,)", "(3,)"),
    ],
)
def test_spelling_does_not_count(pasted, shown):
    assert holds(Quote(text=pasted), shown)


@pytest.mark.parametrize(
    ("said", "shown", "exact"),
    [("1", "1.0", True), ("(3, 1)", "3", True), ("should be -1", "1", False), ("should be f(oo)", "oo", False)],
)
def test_a_part_of_another_value_is_not_the_value(said, shown, exact):
    assert not holds(Quote(text=said, exact=exact), shown)
