#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="pd-profile: pprof, the flame graph in a browser, and the gate's error rates"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

command -v go >/dev/null && test_set_prereq GO
command -v chromium >/dev/null && test_set_prereq CHROMIUM

test_expect_success 'set up two hosts, one with a hostile name' '
	mkdir hosts && python3 - <<-\EOF
	from profiles import *
	hostile = "]]></title><script>window.hacked=1</script>&\"\udcff"
	Run(host="one").add("main a b", 30, 10**6).add(["main", hostile], 20, 10**6).save("hosts/1.data")
	Run(host="two").add("main a", 10, 4 * 10**6).add("main b", 10, 10**6).save("hosts/2.data")
	EOF
'

test_expect_success GO 'go tool pprof has the costs of our table, and the hosts' '
	pd-profile --pprof --by host --label service=api hosts >out.pb.gz &&
	go tool pprof -top -unit=ns out.pb.gz >top && go tool pprof -tags out.pb.gz >tags &&
	grep "^Type: cpu" top && grep "^Time: " top && grep "^Duration: " top &&
	grep "50.*%): one$" tags && grep "50.*%): two$" tags && grep "100%): api$" tags &&
	python3 - <<-\EOF
	from profiles import *
	theirs = {name: (int(flat), int(cum)) for flat, cum, name in
	          re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)ns +\S+% +(.*)", open("top").read(), re.M)}
	assert theirs == {row["function"]: (row["self"], row["total"]) for row in profile("hosts")["rows"]}, theirs
	EOF
'

test_expect_success GO 'go tool pprof shows a comparison as a difference' '
	pd-profile --pprof --base hosts/1.data hosts/2.data >diff.pb.gz && go tool pprof -top diff.pb.gz >top &&
	grep "^ *40ms .* a$" top && grep "^ *-20ms .* b$" top
'

# This is added to a copy of the flame graph, uses it as a person would, and notes what it sees.
cat >probe <<'EOF'
<script><![CDATA[
const all = [...document.querySelectorAll('#frames g')], seen = [];
const named = start => all.find(g => g.firstChild.textContent.startsWith(start));
const widthOf = start => Math.round(100 * named(start).children[1].getBoundingClientRect().width /
	named('all\n').children[1].getBoundingClientRect().width);
const note = () => seen.push(widthOf('a\n'), widthOf(']]' + '></title>'));
const type = text => {
	const input = document.getElementById('search');
	input.value = text;
	input.dispatchEvent(new Event('input'));
	seen.push(document.getElementById('matched').textContent, document.querySelectorAll('.match').length);
};
note();
named('a\n').children[1].dispatchEvent(new MouseEvent('click', { bubbles: true }));
note();
window.dispatchEvent(new KeyboardEvent('keydown', { key: 'Escape' }));
note();
type('^[ab]$');
type('<script>');
seen.push(window.hacked || 'safe');
document.documentElement.setAttribute('data-seen', seen.join());
]]></script></svg>
EOF

test_expect_success CHROMIUM 'the flame graph zooms and searches in Chromium, and names stay text' '
	pd-profile --flame hosts >flame.svg && ! grep -E "href|src=|url\(" flame.svg &&
	sed "\$d" flame.svg | cat - probe >probed.svg &&
	if test "$(id -u)" = 0; then sandbox=--no-sandbox; else sandbox=; fi &&
	TMPDIR=/tmp timeout 300 chromium --headless $sandbox --disable-gpu --disable-quic --no-first-run \
		--disable-background-networking --disable-component-update --disable-sync \
		--user-data-dir="$PWD/browser" --dump-dom "file://$PWD/probed.svg" >page 2>log &&
	is "$(grep -o "data-seen=\"[^\"]*" page | cut -d \" -f 2)" \
		"70,20,100,0,70,20,Matched: 80.0%,3,Matched: 20.0%,1,safe"
'

test_expect_success 'the gate fires on under 2% of unchanged pairs, and on over 95% that grew by 30%' '
	python3 - <<-\EOF
	from profiles import *
	false_alarms, found = gate_counts(100)
	assert false_alarms < 2 and found > 95, (false_alarms, found)
	EOF
'

test_done
