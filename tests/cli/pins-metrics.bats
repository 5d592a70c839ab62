#!/usr/bin/env bats
# From a pinned trace to a PromQL query.
# bats file_tags=host,x86

load helpers
# shellcheck source=pins.bash
source "$BATS_TEST_DIRNAME/pins.bash"

listening_port() {
	PORT=$(ss -Hltnp | sed -nE "s/.* 127\.0\.0\.1:([0-9]+) .*pid=$1,.*/\1/p")
	[ -n "$PORT" ] || ! kill -0 "$1"
}

# serve COMMAND...: on a port of the loopback interface that the kernel chooses. Sets $PORT.
serve() {
	in_background "$@" --web.listen-address=127.0.0.1:0 </dev/null >>target 2>&1
	wait_until listening_port $!
	[ -n "$PORT" ]
}

query() {
	promtool query instant -o json "http://127.0.0.1:$PORT" "$1" 2>/dev/null | jq -r '.[].value[1]'
}

has_answer() {
	[ -n "$(query "$1")" ]
}

@test "Prometheus gets counts, histograms and any strings through node_exporter's textfile collector" {
	mkdir text
	start_target "$PINS/worker"
	detach sdttrace usdt:worker:job --by 'str(arg0)' --hist arg1
	order work
	DIR=$BPF/bytes detach sdttrace usdt:worker:job --by 'str(arg0),pid'
	inside 0 tracepin metrics "$DIR" -o text/trace.prom
	order bytes
	inside 0 tracepin metrics "$BPF/bytes" -o text/bytes.prom
	promtool check metrics <text/trace.prom
	promtool check metrics <text/bytes.prom
	local strings
	strings=$(sed -n 's/^STRINGS //p' target)

	serve prometheus-node-exporter --collector.disable-defaults --collector.textfile --collector.textfile.directory=text
	cat >prometheus.yml <<-END
		scrape_configs:
		- {job_name: node, scrape_interval: 200ms, static_configs: [{targets: ["127.0.0.1:$PORT"]}]}
	END
	serve prometheus --config.file=prometheus.yml --storage.tsdb.path=data
	wait_until has_answer node_textfile_scrape_error
	expect_equal "$(query node_textfile_scrape_error)" 0
	expect_equal "$(query 'sum(probekit_hits_total{trace="trace"})')" 300
	expect_equal "$(query 'probekit_value_bucket{str_arg0="read",le="15"} - ignoring(le) probekit_value_bucket{le="7"}')" 225
	expect_equal "$(query 'probekit_value_sum{str_arg0="write"}')" -225
	expect_equal "$(query 'count(probekit_hits_total{trace="bytes"} == 1)')" "$strings"
}

@test "-o replaces the file whole, keeps its mode, and keeps the old one after a failure" {
	mkdir text
	start_target "$PINS/worker"
	detach sdttrace usdt:worker:job -c
	inside 0 tracepin metrics "$DIR" -o text/a.prom
	chmod 640 text/a.prom
	exec {old}<text/a.prom
	order work
	inside 0 tracepin metrics "$DIR" -o text/a.prom
	expect_text "/dev/fd/$old" 'probe="worker:job"} 0'
	inside 1 prlimit --fsize=200 tracepin metrics "$DIR" -o text/a.prom
	expect_text text/a.prom 'probe="worker:job"} 300' probekit_start_time_seconds
	expect_equal "$(stat -c '%n %a' text/*)" 'text/a.prom 640'
	inside 2 tracepin metrics "$DIR" -o nowhere/a.prom
	expect_refusal 'cannot write to nowhere/a.prom'
	inside 0 tracepin metrics "$DIR" -o /dev/stdout
	expect_text out 'probe="worker:job"} 300'
}

@test "the example units are valid" {
	mkdir units
	sed -E "s#=(-?)(tracepin|sdttrace) #=\1$BUILD/bin/\2 #" -s "$TOP"/examples/systemd/probekit-updates.service \
		>units/probekit-updates.service
	sed -E "s#=tracepin #=$BUILD/bin/tracepin #" "$TOP"/examples/systemd/*@.service >units/probekit-metrics@.service
	cp "$TOP"/examples/systemd/*.timer units
	exits 0 systemd-analyze verify --man=no units/*
	expect_no_text err probekit
}
