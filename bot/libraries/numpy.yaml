helper: 8
imports: {np: numpy}
