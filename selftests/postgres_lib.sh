# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Debian's PostgreSQL, with a cluster of the test's own. Source this after lib.sh.

PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1):$PATH
AS_SERVER=(env -C / setpriv --reuid nobody --regid nogroup --clear-groups)

# make_cluster [INITDB-OPTION...]: the server's files and its socket go in $PGHOST.
make_cluster() {
	PGHOST=$(mktemp -d -p /dev/shm)
	export PGHOST PGDATA=$PGHOST/data PGUSER=nobody PGDATABASE=postgres
	chown nobody "$PGHOST"
	"${AS_SERVER[@]}" initdb --no-sync --no-locale --auth trust "$@" >/dev/null
}

# start_postgres [OPTION...]: sets postgres.
start_postgres() {
	"${AS_SERVER[@]}" postgres -k "$PGHOST" -h '' "$@" 2>server.log &
	postgres=$!
	wait_until pg_isready -q
}

stop_postgres() {
	kill -QUIT "$postgres"
	wait "$postgres"
}

sql() {
	psql -XqAt -c "$1"
}
