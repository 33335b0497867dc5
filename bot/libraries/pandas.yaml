helper: 4
imports: {pd: pandas}
