"""Telling source code by the ending of a file's name."""

JAVASCRIPT = (".js", ".mjs", ".cjs")
TYPESCRIPT = (".ts", ".mts", ".cts", ".jsx", ".tsx")
_C_FAMILY = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp")
COMPILED = (*_C_FAMILY, ".rs", ".go", ".zig", ".swift", ".f90", ".s", ".S", ".pyx")
_MANAGED = (".java", ".kt", ".scala", ".cs")
_INTERPRETED = (".py", ".rb", ".php", ".sh", ".r", ".R", ".jl", ".lua", ".pl", ".pm")
CODE = (*COMPILED, *JAVASCRIPT, *TYPESCRIPT, *_MANAGED, *_INTERPRETED)
