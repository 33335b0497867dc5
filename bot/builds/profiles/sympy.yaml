# Its LaTeX and Autolev parsers work only with the runtime that generated them.
needs:
  - {script: &parses 'parse_(latex|autolev)', versions: "<1.11", requires: ["antlr4-python3-runtime==4.7.*"]}
  - {script: *parses, versions: "==1.11.*", requires: ["antlr4-python3-runtime==4.10.*"]}
  - {script: *parses, versions: ">=1.12", requires: ["antlr4-python3-runtime==4.11.*"]}
