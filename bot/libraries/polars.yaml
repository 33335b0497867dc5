imports: {pl: polars}
