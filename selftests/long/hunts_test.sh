#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Stalls in Debian's programs, each found by the default command and then relieved. The guest's
# clock counts instructions.
# shellcheck disable=SC2317 # hunt_lib.sh calls each hunt's work_done
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/running_lib.sh
. "$TOP/selftests/running_lib.sh"
# shellcheck source=selftests/hunt_lib.sh
. "$TOP/selftests/hunt_lib.sh"
# shellcheck source=selftests/disk_lib.sh
. "$TOP/selftests/disk_lib.sh"
# shellcheck source=selftests/postgres_lib.sh
. "$TOP/selftests/postgres_lib.sh"

SLOWDOWN=$((6 * SLOWDOWN))

# hunt BEFORE AFTER: the case's start_work runs a job with each argument in turn. The file "answer"
# gets what the default command said of the first.
hunt() {
	local job

	start_work "$1"
	job=$!
	wait_until is_working
	show kontend stat -d 5 -n 3
	mv said answer
	record_work before
	! declare -F ask_program >/dev/null || ask_program "$job"
	end_job "$job"

	start_work "$2"
	job=$!
	wait_until is_working
	record_work after
	end_job "$job"
	show kontend diff before.kontend after.kontend -n 2
}

# hunt_postgresql BEFORE AFTER: the two are pgbench's scripts, which each add an order. The file
# "activity" gets the wait event that pg_stat_activity had most often under the first.
hunt_postgresql() {
	work_done() {
		sql 'SELECT count(*) FROM orders'
	}
	start_work() {
		sql 'DELETE FROM orders'
		pgbench -n -c 8 -T 3600 -f "$WORKLOADS/$1" >pgbench.log 2>&1 &
	}
	ask_program() {
		printf '%s\n' "SELECT wait_event FROM pg_stat_activity WHERE wait_event_type = 'Lock';"{,,,,} |
			psql -XqAt | sort | uniq -c | sort -rn | awk 'NR == 1 { print $2 }' >activity
	}

	start_postgres "${@:3}"
	sql 'CREATE TABLE orders (client int); CREATE TABLE totals AS SELECT generate_series(0, 7) AS id, 0 AS n'
	hunt "$1" "$2"
	stop_postgres
}

test_postgresql_hot_row() {
	begin_hunt hot-row
	make_cluster
	hunt_postgresql one_total.sql own_totals.sql -F
	rm -r "$PGHOST"
	expect_equal "$(<activity)" transactionid
	expect_match answer '^transactionid \(postgres-lock\): 8 processes of postgres'
	expect_match answer 'behind each other: .*CommitTransaction.*asleep'
	expect_gain 3
	expect_fall postgres-lock 'transactionid|tuple'
}

test_postgresql_notify() {
	begin_hunt notify
	trap 'end_jobs; remove_slow_disk' EXIT
	make_cluster --wal-segsize 1
	cd "$PGHOST"
	mount_slow_disk 20 64M
	mv data/pg_wal disk
	ln -s ../disk/pg_wal data
	cd "$OLDPWD"
	hunt_postgresql notify.sql order.sql
	expect_equal "$(<activity)" object
	expect_match answer '^object \(postgres-lock\): 8 processes of postgres.* in PreCommit_Notify'
	expect_match answer 'behind each other: .*CommitTransaction.*waiting for I/O'
	expect_gain 2
	expect_fall postgres-lock object
	kontend report after.kontend -n 3 >after
	expect_match after '^WALWrite \(postgres-lwlock\): '
	expect_as_in_manual notify
}

test_java_monitor() {
	work_done() {
		wc -l <served
	}
	start_work() {
		: >served
		java -cp "$BUILD/selftests/long/hunts" Prices "$1" >>served &
	}
	ask_program() {
		jcmd "$1" Thread.print >threads
	}

	begin_hunt java
	hunt inside outside
	expect_match answer '^synchronized \(java-monitor\): 8 threads of java/'
	expect_match answer 'was behind .*asleep'
	expect_match answer 'jcmd PID Thread.print'
	expect_match threads 'locked .* for Prices'
	expect_gain 3
	expect_fall java-monitor ''
}

test_python_gil() {
	local answering computing

	work_done() {
		wc -l <served
	}
	start_work() {
		: >served
		/usr/bin/python3 "$WORKLOADS/echo.py" "$1" >>served 2>"$1.ids" &
	}

	begin_hunt python
	hunt thread process
	read -r answering computing <thread.ids
	expect_match answer "^GIL: python3/$answering "
	expect_match answer "behind python3/$computing, .*running on a CPU"
	expect_gain 3
	expect_fall gil GIL
}

# hottest_mutex NAME: the most waiting for any one in that capture, in nanoseconds a second.
hottest_mutex() {
	kontend report --json --type pthread-mutex --by address "$1.kontend" |
		jq '(.rows[0].wait_ns // 0) / .duration_ns * 1e9 | floor'
}

# Emulated CPUs take turns, so more shards spread the waiting but bring no more reads.
test_rocksdb_cache_shard() {
	local options=(--db=db --num=2000 --compression_type=none)

	work_done() {
		awk -F, '{ sum += $2 } END { print sum + 0 }' rates.csv
	}
	start_work() {
		: >rates.csv
		db_bench "${options[@]}" --use_existing_db --benchmarks=readrandom --threads=8 --duration=3600 \
			--cache_numshardbits="$1" --report_interval_seconds=1 --report_file=rates.csv &>db_bench.log &
	}

	begin_hunt rocksdb
	db_bench "${options[@]}" --benchmarks=fillseq,flush &>db_bench.log
	hunt 0 6
	expect_match answer '^an unnamed pthread-mutex taken in rocksdb::.*LRUCacheShard::[A-Za-z]+: 8 threads of db_bench/'
	expect_equal "$(grep -c '^an unnamed pthread-mutex' answer)" 1
	expect_match answer 'behind each other: .* rocksdb::.*waiting for a CPU'
	(($(hottest_mutex after) * 2 < $(hottest_mutex before))) || fail 'one mutex is as hot as before'
}

copy_kallsyms
run_tests
