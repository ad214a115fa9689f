# Written by `autoimprove loop {{ shown }} --on pre-commit`. The same with --uninstall removes it.
cd ./{{ folder }} 2>/dev/null || exit 0
if [ -x {{ python }} ]; then exec {{ python }} -P -m autoimprove loop --staged -- {{ loop }}; fi
if command -v autoimprove >/dev/null; then exec autoimprove loop --staged -- {{ loop }}; fi
echo "autoimprove is no longer installed, so this commit was not checked. Delete $0 to stop this message." >&2
