"""A neighbours classifier must accept a data frame at prediction time."""

import pandas
from sklearn.neighbors import KNeighborsClassifier

table = pandas.DataFrame({"u": [0.0, 0.1, 9.0, 9.1], "v": [0.0, 0.2, 9.0, 9.2]})
labels = [0, 0, 1, 1]
model = KNeighborsClassifier(1, algorithm="brute").fit(table, labels)
assert model.predict(table).tolist() == labels
