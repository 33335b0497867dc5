helper: 3
own_imports: {sp: scipy}
