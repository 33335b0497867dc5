own_imports: {sm: statsmodels.api, smf: statsmodels.formula.api}
