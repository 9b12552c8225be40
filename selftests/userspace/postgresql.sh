#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The database recipe of docs/failover.md, with two PostgreSQL servers: after a
# failover, no write reaches the old primary.
#
#	CLIENT -- ROUTER -- GATEWAY -- b1 (primary) b2 (standby)

# shellcheck source=../lib/sh/daemon.sh
source "$(dirname "$0")/../lib/sh/daemon.sh"

PRIMARY=1
STANDBY=2
DATABASES=/run/postgresql-test # holds a data and socket directory for each
POSTGRESQL_BIN=(/usr/lib/postgresql/*/bin)
PATH=${POSTGRESQL_BIN[-1]}:$PATH
AS_POSTGRES=(setpriv --reuid postgres --regid postgres --clear-groups)
export PGUSER=postgres PGSSLMODE=disable PGGSSENCMODE=disable LC_ALL=C
declare -A SESSION_STDIN SESSION_PID

# start_postgresql INDEX [OPTION...]
start_postgresql()
{
	spawn_in_netns "${BACKEND_NS[$1]}" "${AS_POSTGRES[@]}" \
		postgres -D "$DATABASES/$1" -k "$DATABASES/$1" "${@:2}" 2>"$TMP/postgresql$1.log"
	# SIGTERM would wait for the sessions to end.
	defer kill -QUIT $!
	wait_until grep 'ready to accept' "$TMP/postgresql$1.log" ||
		report_failure "$(<"$TMP/postgresql$1.log")"
}

# A copy of a stopped server's data directory is a valid base backup.
create_databases()
{
	local primary=$DATABASES/$PRIMARY standby=$DATABASES/$STANDBY

	install -d -o postgres $DATABASES
	defer rm -r $DATABASES
	cd $DATABASES || return
	"${AS_POSTGRES[@]}" initdb --no-sync --no-locale --auth trust --wal-segsize 1 \
		$primary >/dev/null
	printf '%s\n' "listen_addresses = '*'" 'fsync = off' 'shared_buffers = 4MB' \
		'autovacuum = off' 'jit = off' >$primary/postgresql.conf
	printf '%s\n' 'local all all trust' 'host all,replication all all trust' \
		>$primary/pg_hba.conf
	cp -a $primary $standby
	: >$standby/standby.signal
}

setup()
{
	create_topology 0
	add_backend_host $PRIMARY
	add_backend_host $STANDBY
	mkdir -p /etc/ringlb
	create_databases
	start_postgresql $PRIMARY
	start_postgresql $STANDBY -c "primary_conninfo=host=$(get_backend_ip 4 $PRIMARY)"
}

# run_documented_commands HEADING HOST NAMESPACE: run the code block under
# HEADING that starts with "# On the HOST".
run_documented_commands()
{
	local commands

	commands=$(awk -v heading="### $1" -v host="^    # On the $2" '
		/^#/ { section = $0 == heading }
		!/^    / { block = 0 }
		section && $0 ~ host { block = 1 }
		block { print; found = 1 }
		END { exit !found }' "$ROOT/docs/failover.md")
	run_in_netns "$3" bash -ec "$commands" >/dev/null
}

# assert_query INDEX SQL RESULT: query a server directly, over its Unix socket.
assert_query()
{
	assert_equal "$(psql -XqAt -h "$DATABASES/$1" -c "$2")" "$3" "$2 on server $1"
}

# assert_rows INDEX 'VALUE...': the contents of the table on that server.
assert_rows()
{
	assert_query "$1" "SELECT string_agg(value, ' ' ORDER BY value) FROM writes" "$2"
}

# write_in_new_session VALUE
write_in_new_session()
{
	run_in_netns "$CLIENT" psql -Xq -h "${VIP[4]}" -c "INSERT INTO writes VALUES ('$1')"
}

# open_session NAME: connect through the VIP, and write NAME.
open_session()
{
	local input=$TMP/$1.in output=$TMP/$1.out fd

	mkfifo "$input"
	exec {fd}<>"$input"
	SESSION_STDIN[$1]=$fd
	spawn_in_netns "$CLIENT" psql -X -h "${VIP[4]}" -f "$input" &>"$output"
	SESSION_PID[$1]=$!
	echo "INSERT INTO writes VALUES ('$1');" >&"$fd"
	wait_until grep 'INSERT 0 1' "$output"
}

# assert_session_broken NAME: a write fails. psql's status for that is 2.
assert_session_broken()
{
	local status=0

	printf '%s\n' "INSERT INTO writes VALUES ('stale-$1');" '\q' >&"${SESSION_STDIN[$1]}"
	wait_for_exit "${SESSION_PID[$1]}" || status=$?
	assert_equal $status 2 "exit status of psql, after: $(<"$TMP/$1.out")"
}

# The primary refuses only new connections, so it fails its check while its open
# sessions could still write.
test_no_write_reaches_the_old_primary()
{
	start_daemon ringlbd
	defer_clear_services
	run_documented_commands Setup gateway "$GATEWAY"
	wait_until assert_health db 'up up'
	assert_query $PRIMARY 'CREATE TABLE writes (value text)' ''
	open_session busy
	open_session idle
	wait_until assert_rows $STANDBY 'busy idle'

	load_nft_rules "${BACKEND_NS[PRIMARY]}" <<-EOF
		table ip outage {
			chain input {
				type filter hook input priority 0
				tcp dport 5432 tcp flags syn reject with tcp reset
			}
		}
	EOF
	wait_until assert_health db 'down up'
	assert_session_broken busy
	wait_until assert_query $PRIMARY "SELECT count(*) FROM pg_stat_activity
		WHERE client_addr = '${GATEWAY_IP[4]}'" 0

	run_in_netns "${BACKEND_NS[PRIMARY]}" nft flush ruleset
	wait_until assert_health db 'up up'
	assert_session_broken idle
	assert_error 1 read-only write_in_new_session stale-new

	run_documented_commands 'After a failover' gateway "$GATEWAY"
	PGHOST=$DATABASES/$STANDBY \
		run_documented_commands 'After a failover' standby "${BACKEND_NS[STANDBY]}"
	write_in_new_session promoted
	assert_rows $STANDBY 'busy idle promoted'
	assert_rows $PRIMARY 'busy idle'
	assert_fails grep -F "$(get_backend_ip 4 $PRIMARY)" /etc/ringlb/ringlb.yaml
}

add_case test_no_write_reaches_the_old_primary
run_cases "$@"
