# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests of kontend metrics and serve, on the host and in guests. Source this after lib.sh.

# value FILE SERIES
value() {
	local line

	while read -r line; do
		[ "${line% *}" != "kontend_$2" ] || echo "${line##* }"
	done <"$1"
}

# start_server COMMAND...: sets server and url.
start_server() {
	"$@" 2>log &
	server=$!
	wait_until grep -qs 'serving on' log
	url=$(grep -o 'http://.*' log)
}

# stop_server SIGNAL
stop_server() {
	kill "-$1" "$server"
	wait "$server"
}

# expect_status CODE CURL-ARGUMENT...
expect_status() {
	expect_equal "$(curl -sS -m 60 -o body -w '%{http_code}' "${@:2}")" "$1"
}

# scraped SERIES VALUE: does a new scrape, which goes to the file "scrape", have it?
scraped() {
	curl -sSf -m 60 -o scrape "$url/metrics" && [ "$(value scrape "$1")" = "$2" ]
}

# start_prometheus TARGET: in a guest. It also takes the rules of any file named *.rules.
start_prometheus() {
	cat >prometheus.yml <<-EOT
		global: {scrape_interval: 1s, evaluation_interval: 1s}
		rule_files: ["*.rules"]
		scrape_configs:
		- job_name: kontend
		  static_configs: [{targets: ["$1"]}]
	EOT
	prometheus --config.file=prometheus.yml --storage.tsdb.path=data --log.level=warn \
		--web.listen-address=127.0.0.1:9090 --scrape.discovery-reload-interval=100ms &
}

# prometheus_answers QUERY VALUE
prometheus_answers() {
	sleep 0.5
	[[ $(curl -s http://127.0.0.1:9090/api/v1/query --data-urlencode "query=$1") = *",\"$2\"]"* ]]
}
