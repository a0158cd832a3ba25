#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="Ctrl-C finishes the capture"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/faults.sh
. "$lib/faults.sh"

# With the clock stopped, two signals come at once however long the scheduler keeps them apart.
for tool in pd-cat pd-inject-jit pd-buildid; do
	test_expect_success "$tool: the first signal passes, even if it is sent twice at once" '
		python_with_capture $tool <<-\EOF
		from live import *
		from signal import *
		c.event()
		for first in SIGINT, SIGTERM:
		    tool = Live(c, "env", "FAULT=stop-clock", "LD_PRELOAD=" + os.environ["FAULTS"], sys.argv[1])
		    tool.sync()
		    deliver(tool.process, first)
		    deliver(tool.process, first)
		    c.sample(1, GONE, 1)
		    tool.sync()
		    c.sample(2, GONE, 1)
		    assert tool.finish("out.data") == 0
		    assert len(Capture.load("out.data").of_kind(SAMPLE)) == 2
		EOF
	'
done

test_expect_success 'a later signal stops the tool, which still finishes its file' '
	python_with_capture <<-\EOF
	import glob
	from live import deliver
	from signal import *
	c.event()
	c.sample(1, GONE, 1)
	tool = subprocess.Popen(["pd-cat", "-o", "stopped.data"], stdin=subprocess.PIPE, bufsize=0)
	tool.stdin.write(c.pipe_bytes())
	while not any(map(os.path.getsize, glob.glob("stopped.data.*"))):
	    assert tool.poll() is None
	    time.sleep(0.01)
	deliver(tool, SIGINT)
	assert tool.poll() is None
	tool.send_signal(SIGINT)
	assert tool.wait(30) == -SIGINT
	assert glob.glob("stopped.data*") == ["stopped.data.partial"]
	assert len(Capture.load("stopped.data.partial").of_kind(SAMPLE)) == 1
	EOF
'

test_expect_success 'a closed reader ends a tool quietly' '
	python_with_capture <<-\EOF
	from signal import *
	c.event()
	c.save("in.data")
	reader, writer = os.pipe()
	os.close(reader)
	run = subprocess.run(["pd-cat", "in.data"], stdout=writer, stderr=subprocess.PIPE)
	assert (run.returncode, run.stderr) == (-SIGPIPE, b""), run
	EOF
'

interrupt_pipeline() {
	python_with_capture "$perf" "$top/demo/app.js" <<-\EOF &&
		from signal import *
		for name in "raw.data", "out.data":
		    open(name, "w").close()
		shell = subprocess.Popen(["bash", "-o", "pipefail", "-c", """trap : INT
		    "$0" record -q -e cpu-clock -g -o - -- node --perf-prof "$1" 600 | tee -i raw.data |
		        pd-inject-jit | pd-buildid >out.data
		    echo "${PIPESTATUS[@]:2}" >statuses""", *sys.argv[1:]], start_new_session=True)
		while os.path.getsize("out.data") < 500000:
		    assert shell.poll() is None
		    time.sleep(0.05)
		os.killpg(shell.pid, SIGINT)
		shell.wait(30)
	EOF
		is "$(cat statuses)" "0 0" &&
		is "$(inspect-capture mode out.data)" file &&
		inspect-capture same-samples raw.data out.data &&
		user_script -i out.data -G -F ip >ips &&
		is "$(wc -l <ips)" "$(inspect-capture samples raw.data)"
}

test_expect_success RECORD,NODE 'Ctrl-C in the real pipeline keeps every sample' '
	for_each_perf interrupt_pipeline
'

test_done
