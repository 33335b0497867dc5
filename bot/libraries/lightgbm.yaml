imports: {lgb: lightgbm}
