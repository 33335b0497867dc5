imports: {xgb: xgboost}
