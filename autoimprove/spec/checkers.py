"""Files that configure a checker. Under `goal: pass`, the easy way to pass is to loosen one."""

import re

LOOPS_FOLDER = ".autoimprove-loops"

_NAMES = (
    r"pyproject\.toml|setup\.cfg|tox\.ini|noxfile\.py|\.?mypy\.ini|\.?(ruff|ty|pyrefly)\.toml|\.flake8",
    r"\.?pylintrc(\.toml)?|pyrightconfig\.json|\.coveragerc|\.isort\.cfg|\.bandit|\.importlinter",
    r"package\.json|\.npmrc|[jt]sconfig.*\.json|(biome|deno)\.jsonc?",
    r"\.(eslint|oxlint|prettier|stylelint|mocha|nyc|c8|babel|markdownlint)(rc|ignore)?(\..*)?",
    r"(eslint|prettier|stylelint|jest|vitest|vite|babel|playwright|cypress|karma)\.(conf|config|setup|workspace)\..*",
    r"cargo\.toml|\.?(clippy|rustfmt)\.toml|rust-toolchain(\.toml)?|\.golangci\..*|staticcheck\.conf",
    r"\.rubocop.*\.yml|\.rspec|(phpunit|phpstan|psalm)\..*|\.clang-(tidy|format)|\.shellcheckrc|\.editorconfig",
    r"pom\.xml|build\.gradle(\.kts)?|\.yamllint(\..*)?|\.?codecov\.ya?ml|\.pre-commit-config\.ya?ml",
    r"\.gitlab-ci\.yml|\.travis\.yml|jenkinsfile|azure-pipelines\.yml",
)
_FOLDERS = r"\.github|\.circleci|\.buildkite|\.cargo|\.husky|\.githooks|" + re.escape(LOOPS_FOLDER)
_CONFIGURATION = re.compile(rf"(^|/)(({'|'.join(_NAMES)})$|({_FOLDERS})/)", re.IGNORECASE)


def configures_a_checker(path: str) -> bool:
    return bool(_CONFIGURATION.search(path))
