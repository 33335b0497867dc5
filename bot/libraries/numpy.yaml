helper: 8
imports: {np: numpy}
reseeds: {numpy.random: numpy.random.seed()}
