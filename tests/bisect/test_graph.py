import math
import random

import pytest

from bot.bisect.graph import Graph, answers_allowed, members


def line(count):
    return [[], *([at] for at in range(count))]


def with_merges(count, chance):
    """A main line, into which short branches are merged some time after they left it."""
    parents, main = [[]], [0]
    while len(parents) < count:
        tip = chance.choice(main[-8:])
        for _ in range(chance.randint(1, 5)):
            parents.append([tip])
            tip = len(parents) - 1
        parents.append([main[-1], tip])
        main.append(len(parents) - 1)
    return parents


def search(graph, culprit, *, width=1, cached=frozenset()):
    """The commits that are built between the ends, the culprit's parent among them."""
    old, new, built = [0], [len(graph.parents) - 1], []
    allowed = answers_allowed(graph.suspects(old, new))
    while (suspects := graph.suspects(old, new)).bit_count() > 1:
        for at in graph.cuts(suspects, width, left=allowed - len(built), pending=set(), broken=set(), cached=cached):
            (new if graph.ancestors[at] >> culprit & 1 else old).append(at)
            built.append(at)
    assert list(members(suspects)) == [culprit]
    return {*built, graph.parents[culprit][0]} - {0}


@pytest.mark.parametrize("shape", ["line", "merges"])
@pytest.mark.parametrize("count", [33, 100, 127])
def test_weights_that_mislead_cost_three_builds_at_most(shape, count):
    chance = random.Random(count)
    parents = line(count) if shape == "line" else with_merges(count, chance)
    blind = Graph(parents, [1] * len(parents))
    rising = [2.0**at for at in range(len(parents))]
    worst_blind = max(len(search(blind, culprit)) for culprit in range(1, len(parents)))
    for weights in (rising, rising[::-1], chance.sample(rising, len(rising))):
        graph = Graph(parents, weights)
        for culprit in range(1, len(parents)):
            blind_builds = len(search(blind, culprit)) if shape == "line" else worst_blind
            assert len(search(graph, culprit)) <= blind_builds + 3


def test_a_favourite_deep_in_a_merge_takes_only_itself_and_its_parent():
    parents = with_merges(1000, random.Random(0))
    favourite = next(at for at in range(500, 1000) if parents[at] == [at - 1] and len(parents[at - 1]) == 1)
    graph = Graph(parents, [3000 if at == favourite else 1 for at in range(len(parents))])
    assert search(graph, favourite) == {favourite, favourite - 1}


def test_with_no_clue_the_range_is_halved():
    graph = Graph(line(64), [1] * 65)
    assert {len(search(graph, culprit)) for culprit in range(1, 65)} == {math.log2(64)}


def test_several_runners_get_cuts_that_are_spread_out():
    graph = Graph(line(64), [1] * 65)
    cuts = graph.cuts(graph.suspects([0], [64]), 3, left=9, pending={32}, broken=set(), cached=set())
    assert sorted(cuts) == [16, 32, 48]


def test_a_cached_build_near_the_middle_is_preferred_and_a_broken_one_avoided():
    graph = Graph(line(64), [1] * 65)
    suspects = graph.suspects([0], [64])
    assert graph.cuts(suspects, 1, left=9, pending=set(), broken=set(), cached={2, 20}) == [20]
    assert graph.cuts(suspects, 1, left=9, pending=set(), broken={32}, cached=set()) in ([31], [33])
