helper: 2
