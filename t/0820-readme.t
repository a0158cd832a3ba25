#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="every example in the README works, with the tools as they are installed"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# The variables and the jobs of the make that runs the tests are not for these.
unset MAKEFLAGS MAKELEVEL SANITIZE DESTDIR GITHUB_STEP_SUMMARY
export BUILD=$PD_BUILD SOURCE_TREE=$top
PATH=$PWD/installed/bin:$PATH
readme=installed/share/doc/pd-tools/README.md

# output_of TEXT: what the example that has this text printed.
output_of() {
	example=$(grep -lF -- "$1" example-[0-9][0-9]) && cat "$example.log"
}

test_expect_success RECORD,NODE 'each example ends with the status that it should' '
	make -s -C "$top" --old-file=all install PREFIX="$PWD/installed" &&
	run-readme "$readme" &&
	is "$(cat example-[0-9][0-9])" "$(sed -n "/^\`\`\`text/,/^\`\`\`/d; s/^    //p" "$readme")" &&
	is "$(grep "^\`\`\`" "$readme" | xargs)" "\`\`\`text \`\`\`"
'

test_expect_success RECORD,NODE 'the JavaScript is named, for perf, in the table and in the flame graph' '
	output_of "perf report" | grep fibonacci &&
	output_of "--flame out.data" | grep "JS:fibonacci" &&
	grep -q "JS:fibonacci" flame.svg
'

test_expect_success RECORD,NODE 'a program without frame pointers has whole stacks' '
	pd-dump --folded -i app.data | grep ";main;spin_outer;spin_inner " &&
	grep -q spin_outer app.svg
'

test_expect_success RECORD,NODE 'the gate names the function that got slower' '
	grep "spin_inner.*slower\|slower.*spin_inner" profile/summary.md
'

test_expect_success RECORD,NODE "the fleet's table has this host" '
	output_of pd-fleet-record | grep -F "${HOSTNAME:0:8}" | grep spin_inner &&
	output_of pd-fleet-rank | grep -F "1.0x  $HOSTNAME"
'

test_expect_success RECORD,NODE 'the bundle names the functions after the program has gone' '
	rm -r app job service .debug &&
	pd-profile --cache bundle for-a-colleague.data | grep spin_inner
'

test_expect_success RECORD,NODE 'the redacted copy has no path, and names functions only with the bundle' '
	grep -qF "$PWD" for-a-colleague.data && ! grep -qF "$PWD" for-a-stranger.data &&
	output_of pd-redact | grep spin_inner &&
	mkdir stranger && mv for-a-stranger.data stranger &&
	pd-profile stranger >without-bundle &&
	! grep spin_inner without-bundle
'

test_done
