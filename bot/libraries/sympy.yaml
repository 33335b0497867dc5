own_imports: {sp: sympy, sy: sympy, sym: sympy, sm: sympy, F: ""}
# Its LaTeX and Autolev parsers work only with the runtime that generated them.
needs:
  - {script: &parses 'parse_(latex|autolev)', versions: "<1.11", requires: ["antlr4-python3-runtime==4.7.*"]}
  - {script: *parses, versions: "==1.11.*", requires: ["antlr4-python3-runtime==4.10.*"]}
  - {script: *parses, versions: ">=1.12", requires: ["antlr4-python3-runtime==4.11.*"]}
source: https://github.com/sympy/sympy
# What `isympy` and `init_session` define, and then any other short name as a symbol.
names:
  "[kmn]": "from sympy import Symbol; {name} = Symbol('{name}', integer=True)"
  "[fgh]": "from sympy import Function; {name} = Function('{name}')"
  "[a-z]\\d?|alpha|theta|phi|omega|mu|sigma|tau": "from sympy import Symbol; {name} = Symbol('{name}')"
displays:
  - sympy.pretty(_, use_unicode=True)
  - sympy.pretty(_, use_unicode=False)
optional: [python-flint, gmpy2]
