#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="a failing test says what it ran and what it got"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

mkdir t && ln -s "$lib" t/lib && ln -s "$top/src" src
cat >t/failing.t <<'EOF'
#!/bin/bash
test_description="fails on purpose"
. "$(dirname "$0")/lib/harness.sh"
test_expect_success 'passes' 'echo quiet-$((6 * 7)) | tee earlier && touch -d yesterday earlier'
test_expect_success 'compares' 'test_when_finished true && word=apple && is $word pear'
test_expect_success 'searches' 'test_expect_code 2 pd-cat --bogus 2>err && grep absent err'
test_expect_success 'pipes' 'pd-cat missing.data | cat'
test_expect_success 'has no trace in its stderr' 'is 1 1 2>err && test_must_be_empty err'
test_expect_success UNOBTAINABLE 'is skipped' false
test_done
EOF
chmod +x t/failing.t

test_expect_success 'make test fails, and names the tests that failed' '
	test_expect_code 2 env -u MAKEFLAGS make -s -f "$top/Makefile" test MAKE=true BUILD="$PD_BUILD" \
		PROVE_FLAGS= T=t/failing.t >said 2>&1 &&
	grep "Failed tests: *2-4$" said &&
	grep "FAILED: failing, test 2: compares" said
'

test_expect_success 'it shows the commands, as written and as run, and their output' '
	grep -F "is \$word pear" said &&
	grep -F "+ is apple pear" said &&
	grep "got .apple., expected .pear." said &&
	grep "missing.data: No such file" said
'

test_expect_success 'it shows what a test sent to a file, and nothing of a test that passed' '
	grep "pd-cat: unknown option" said &&
	! grep quiet-42 said
'

test_expect_success 'a skipped test says what it lacks' '
	grep "is skipped (missing UNOBTAINABLE)" said
'

test_done
