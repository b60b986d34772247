#!/usr/bin/env bash
# Runs the tests in Windows' Python under Wine, once in each code page: 1252, then GBK.
#
#   scripts/test_windows.sh WINDOWS_PYTHON [PYTEST_ARGUMENT...]
#
# WINDOWS_PYTHON is a command that runs python.exe with its arguments, and takes `--install REQUIREMENT...`.
# LOCALES names other locales, or one alone.
set -euo pipefail
python=$1
shift
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/source"
git ls-files | tar -cf - -T - | tar -C "$work/source" -xf - # a copy, so that no stale build is packed
uv build --quiet --wheel --out-dir "$work" "$work/source"
"$python" --install "$work"/*.whl --group dev

status=0
for locale in ${LOCALES:-C.UTF-8 zh_CN.UTF-8}; do
  # Wine's Python cannot write to a file that the shell has opened.
  LANG=$locale LC_ALL=$locale "$python" -P -m pytest -p no:cacheprovider "$@" </dev/null 2>&1 | cat || status=1
done
exit $status
