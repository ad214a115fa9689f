#!/usr/bin/env bash
# Makes a git repository of a pinned package from PyPI, with the improve.md and benchmark from this folder.
# Usage: fetch.sh sqlparse|tabulate DIR
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
package=${1:?Usage: fetch.sh sqlparse|tabulate DIR} target=${2:?Name a new folder}
case $package in
  sqlparse) version=0.6.1 ;;
  tabulate) version=0.10.0 ;;
  *) echo "There is no example for $package. Choose sqlparse or tabulate." >&2; exit 2 ;;
esac

mkdir "$target"
cd "$target"
python3 -m venv .venv
.venv/bin/pip install --quiet pytest wcwidth
.venv/bin/pip download --quiet --no-deps --no-binary "$package" --dest .venv/sdist "$package==$version"
tar -xf .venv/sdist/*.tar.gz --strip-components 1

mkdir -p measure/original
cp -r "$package" measure/original/
cp "$here/harness.py" "$here/$package"/*.py measure/
cp "$here/$package/improve.md" .
printf '\n.venv/\n__pycache__/\n' >>.gitignore
git init --quiet
git add --all
git -c user.name=fetch -c user.email=fetch@localhost commit --quiet --no-gpg-sign -m "$package $version"
echo "Ready: cd $target && autoimprove"
