"""Pure: the results so far give the next probes, or a finding. No I/O and no clock."""
