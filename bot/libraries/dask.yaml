imports: {da: dask.array, dd: dask.dataframe}
