# Sourced, from the repository's root, by the CI steps that check the SDKs.
set -euo pipefail
root=$PWD
work=$(mktemp -d)
server_pid=
trap 'stop_server; rm -rf "$work"' EXIT

# need COMMAND DEBIAN-PACKAGE
need() {
	command -v "$1" >/dev/null && return
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$2" >/dev/null
}

# Puts the oldest supported Python on the PATH, with its linter, type checker and wheel builder, and what the asyncio tests use.
python_tools() {
	local env=$root/.tools/python
	if [ ! -x "$env/bin/uvicorn" ]; then
		rm -rf "$env"
		micromamba create -q -y -p "$env" -c conda-forge python=3.9 ruff=0.16.9 mypy=1.17.1 python-build setuptools pip \
			aiohttp=3.12 fastapi=0.116 uvicorn
	fi
	export PATH=$env/bin:$PATH
}

# start_server BINARY: replaces the running server, if any, by an empty one, and sets url and server_log.
start_server() {
	stop_server
	local dir
	dir=$(mktemp -d "$work/server.XXXX")
	server_log=$dir/log
	"$1" serve --listen 127.0.0.1:0 --data-dir "$dir/data" >"$server_log" 2>&1 &
	server_pid=$!
	for _ in $(seq 600); do
		sleep 0.1
		url=$(grep -Eo 'http://127\.0\.0\.1:[1-9][0-9]*' "$server_log" | sed -n 1p) && return
	done
	cat "$server_log" >&2
	return 1
}

stop_server() {
	if [ -n "$server_pid" ] && kill "$server_pid"; then wait "$server_pid" || true; fi
	server_pid=
}

# prints EXPECTED COMMAND...
prints() {
	local got
	got=$("${@:2}")
	[ "$got" = "$1" ] && return
	printf '%s printed:\n%s\nwant:\n%s\n' "${*:2}" "$got" "$1" >&2
	return 1
}
