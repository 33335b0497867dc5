"""Edges with no weight must get the default one when finding an arborescence."""

import networkx

chain = networkx.DiGraph([("a", "b"), ("b", "c")])
tree = networkx.minimum_spanning_arborescence(chain)
assert sorted(tree.edges) == [("a", "b"), ("b", "c")]
