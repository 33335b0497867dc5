"""Building a time span must not kill the interpreter."""

import pandas

assert pandas.Timedelta(3, unit="h").total_seconds() == 10800
