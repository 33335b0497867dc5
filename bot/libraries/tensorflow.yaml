imports: {tf: tensorflow}
