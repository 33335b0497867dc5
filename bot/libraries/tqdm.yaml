helper: 5
