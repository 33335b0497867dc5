helper: 7
