"""JavaScript and TypeScript projects, by their package.json."""

from autoimprove.wizard.init.stacks import Commands, tasks
from autoimprove.wizard.init.survey import Survey, is_test

_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}


def commands(survey: Survey) -> Commands:
    if not survey.has("package.json"):
        return {}
    scripts = {name: str(text) for name, text in survey.package_json("scripts").items()}
    usable = {name for name, text in scripts.items() if "no test specified" not in text}
    manager = next((name for lock, name in _LOCKS.items() if survey.has(lock)), "npm")
    found = tasks("npm run --silent" if manager == "npm" else f"{manager} run", usable)
    if found["test"] == "npm run --silent test":
        found["test"] = "npm test"
    if found["test"] and "react-scripts" in scripts.get("test", ""):
        found["test"] = f"CI=true {found['test']}"  # Otherwise it watches for ever.
    if not found["test"] and survey.mentioning("node:test", filter(is_test, survey.files)):
        found["test"] = "node --test"
    if not found["typecheck"] and survey.has("tsconfig.json"):
        found["typecheck"] = "npx --no-install tsc --noEmit"
    needs_packages = survey.package_json("dependencies") or survey.package_json("devDependencies")
    if needs_packages and not survey.has("node_modules"):
        npm = "npm ci" if survey.has("package-lock.json") else "npm install --no-package-lock"
        found["setup"] = f"{npm} --no-audit --no-fund" if manager == "npm" else f"{manager} install"
    return found
