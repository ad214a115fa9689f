"""Telling source code by the ending of a file's name."""

JAVASCRIPT = (".js", ".mjs", ".cjs")
COMPILED = (
    ".c",
    ".h",
    ".cc",
    ".cpp",
    ".cxx",
    ".hpp",
    ".rs",
    ".go",
    ".zig",
    ".swift",
    ".f90",
    ".s",
    ".S",
    ".pyx",
)
CODE = (*COMPILED, *JAVASCRIPT, ".py", ".ts", ".java", ".kt", ".rb", ".php", ".sh", ".r", ".R", ".jl")
