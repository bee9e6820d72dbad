# Sourced by the other scripts: install [EXTRAS] into $VENV unless it is there and up to date.
# Modules are compiled on first import. Without that cache, every worker compiles torch again.
unset PYTHONDONTWRITEBYTECODE

add_packages() {
  "$VENV/bin/python" -m pip install -q --no-compile "$@"
}

install() {
  VENV=${VENV:-$PWD/.venv}
  local stamp="$VENV/installed${1:+-$1}" wanted
  wanted=$(cat pyproject.toml constraints.txt noiseperf/models/lstm/*.[ch] | cksum)$PWD
  [ -x "$VENV/bin/python" ] || python3 -m venv "$VENV"
  if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
    echo "Installing noiseperf into $VENV" >&2
    add_packages -c constraints.txt -e ".${1:+[$1]}"
    echo "$wanted" >"$stamp"
  fi
  export PATH="$VENV/bin:$PATH"
}
