#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="pd-buildid --debuginfod, against servers on loopback"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# shellcheck source=t/lib/buildid.sh
. "$lib/buildid.sh"

unset DEBUGINFOD_CACHE_PATH
export no_proxy=127.0.0.1 TMPDIR="$PWD/tmp"
mkdir tmp
command -v debuginfod >/dev/null && pd-buildid --debuginfod=none --version >/dev/null 2>&1 &&
	test_set_prereq DEBUGINFOD

# A server that answers every request with a file, or never. Requests go to "asked".
cat >mock.py <<'EOF'
import http.server, os, sys, time
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        print(self.path, file=open("asked", "a"), flush=True)
        if sys.argv[1] == "never":
            time.sleep(600)
        data = open(sys.argv[1], "rb").read()
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        step = len(data) // 20 + 1 if os.path.exists("slow") else len(data)
        for at in range(0, len(data), step):
            time.sleep(0.2 if at else 0)
            self.wfile.write(data[at:at + step])
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, file=open("port", "w"), flush=True)
server.serve_forever()
EOF

start_mock() {
	rm -f port asked
	python3 mock.py "$1" 2>/dev/null &
	test_when_finished "kill $!" &&
		eventually test -s port &&
		url=http://127.0.0.1:$(cat port)
}

test_expect_success 'set up a capture that hits two of three missing binaries' '
	make_libraries &&
	scenario <<-EOF
	for i, id in enumerate("$(build_id_of a.so) $(build_id_of b.so) $(build_id_of c.so)".split(), 1):
	    c.mmap(T, GONE, 0x10000 * i, 0x1000, f"/gone/{i}.so", build_id=id)
	c.sample(T + 1, GONE, 0x10000, [0x20000])
	EOF
'

has_scanned() {
	metrics=$(python3 -c 'import sys, urllib.request as web
print(web.urlopen(sys.argv[1]).read().decode())' "$url/metrics" 2>/dev/null) &&
		grep -q '^found_executable_total.* 2' <<<"$metrics" &&
		grep -q '^found_debuginfo_total.* 2' <<<"$metrics"
}

test_expect_success DEBUGINFOD 'debuginfod supplies a binary and its debug file; what it lacks is a warning' '
	mkdir served && cp c.so served && strip -o served/a.so a.so &&
	objcopy --only-keep-debug a.so served/a.debug &&
	port=$(python3 -c "import socket; s = socket.socket(); s.bind((\"127.0.0.1\", 0)); print(s.getsockname()[1])") &&
	url=http://127.0.0.1:$port &&
	{ debuginfod -F -p "$port" -d :memory: -c 1 served >log 2>&1 & } &&
	test_when_finished "kill $!" &&
	eventually has_scanned &&
	stamp --debuginfod="$url" &&
	test_cmp served/a.so "$(cache_entry .debug a.so)" &&
	test_cmp served/a.debug "$(dirname "$(cache_entry .debug a.so)")/debug" &&
	! test -e "$(cache_entry .debug c.so)" &&
	grep "2.so: .*debuginfod: it does not have it" err &&
	has_lines 1 err &&
	is "$(ls -A tmp)" "" && ! test -e .cache
'

test_expect_success DEBUGINFOD 'it is asked only with the option, and only for what was hit' '
	start_mock a.so &&
	export DEBUGINFOD_URLS="$url" && test_when_finished "unset DEBUGINFOD_URLS" &&
	stamp && ! test -e asked &&
	stamp --debuginfod &&
	grep "$(build_id_of a.so)" asked && ! grep "$(build_id_of c.so)" asked
'

test_expect_success DEBUGINFOD 'a wrong answer is not cached' '
	is "$(cached)" a &&
	! test -e "$(dirname "$(cache_entry .debug b.so)")" &&
	grep "2.so: .*debuginfod: it sent another file" err
'

test_expect_success DEBUGINFOD 'nor is a wrong debug file' '
	mkdir here && strip -o here/b.so b.so &&
	start_mock a.so &&
	stamp --debuginfod="$url" --search here &&
	is "$(ls "$(dirname "$(cache_entry .debug b.so)")")" elf &&
	grep "2.so: it has no debug file (debuginfod: it sent another file)" err
'

test_expect_success DEBUGINFOD 'no server costs a warning, and no URL is wrong usage' '
	stamp --debuginfod="$url" &&
	grep "1.so: .*debuginfod: " err &&
	test_expect_code 2 pd-buildid --debuginfod <in.data 2>err &&
	grep DEBUGINFOD_URLS err
'

test_expect_success DEBUGINFOD 'a stalled server is asked once' '
	start_mock never &&
	(export DEBUGINFOD_TIMEOUT=1 && stamp --debuginfod="$url") &&
	has_lines 1 asked &&
	grep "so: .*it took too long" err &&
	grep "so: .*it was not asked" err
'

test_expect_success DEBUGINFOD 'a slow download that outlasts the timeout is no stall' '
	: >slow && test_when_finished "rm slow" &&
	start_mock a.so &&
	(export DEBUGINFOD_TIMEOUT=3 && stamp --debuginfod="$url" --search b.so) &&
	is "$(cached)" ab && rm -r .debug
'

test_expect_success DEBUGINFOD 'the stream goes on while a binary is being fetched' '
	start_mock never &&
	DEBUGINFOD_TIMEOUT=500 python_with_capture <<-EOF
	from live import *
	import signal
	c.event()
	tool = Live(c, "pd-buildid", "--debuginfod=$url")
	c.mmap(now(), GONE, 0x10000, 0x1000, "/gone/1.so", build_id="$(build_id_of a.so)")
	c.sample(now(), GONE, 0x10000)
	c.exit(now(), GONE)
	c.round(3)
	tool.sync()
	while not os.path.exists("asked"):
	    time.sleep(0.05)
	c.sample(now(), GONE + 1, 0x10000)
	tool.sync()
	assert tool.count(SAMPLE) == 2
	for _ in range(2):
	    deliver(tool.process, signal.SIGTERM)
	assert tool.finish("out.data") == -signal.SIGTERM, tool.stderr
	EOF
'

test_done
