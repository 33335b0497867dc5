"""From what the stages established to a verdict and a finding. No other code makes either."""
