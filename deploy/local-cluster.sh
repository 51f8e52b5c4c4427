#!/usr/bin/env bash
# Runs three nodes on loopback until Ctrl-C: HTTP on PORT and the next two ports, peers 100 above those, Kafka's protocol 2,000 above.
set -euo pipefail
brock=${BROCK:-bin/brock} dir=${DIR:-.cluster} port=${PORT:-7092}

mkdir -p "$dir"
[[ -s $dir/secret ]] || (umask 077 && od -An -N24 -tx1 /dev/urandom | tr -d ' \n' >"$dir/secret")
peers=127.0.0.1:$((port + 100)),127.0.0.1:$((port + 101)),127.0.0.1:$((port + 102))

nodes=()
trap 'kill "${nodes[@]}" 2>/dev/null; wait' TERM
trap wait INT # the terminal sends Ctrl-C to the nodes too
for i in 0 1 2; do
	"$brock" serve --data-dir "$dir/$((port + i))" --listen "127.0.0.1:$((port + i))" \
		--kafka-listen "127.0.0.1:$((port + 2000 + i))" \
		--peer-listen "127.0.0.1:$((port + 100 + i))" --peers "$peers" --cluster-secret-file "$dir/secret" &
	nodes+=($!)
	echo "process $! serves http://127.0.0.1:$((port + i)), and Kafka's clients at 127.0.0.1:$((port + 2000 + i))"
done
wait
