imports: {xr: xarray}
optional: [bottleneck, flox]
