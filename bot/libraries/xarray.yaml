imports: {xr: xarray}
