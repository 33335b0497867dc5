"""Threaded forest prediction must equal single-threaded prediction on every call."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

rng = np.random.RandomState(0)
forest = RandomForestClassifier(n_estimators=40, max_depth=2, random_state=0)
forest.fit(rng.rand(100, 2), rng.randint(6, size=100))
queries = rng.rand(50000, 2)
want = forest.predict_proba(queries)
forest.set_params(n_jobs=4)
misses = sum(not np.allclose(forest.predict_proba(queries), want) for _ in range(10))
assert misses == 0, "%d of 10 calls differed" % misses
