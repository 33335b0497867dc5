helper: 4
imports: {pd: pandas}
optional: [bottleneck, numexpr]
