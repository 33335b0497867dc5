imports: {pa: pyarrow}
