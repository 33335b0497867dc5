imports: {nx: networkx}
