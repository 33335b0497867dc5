imports: {sns: seaborn}
