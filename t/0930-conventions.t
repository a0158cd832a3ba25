#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description='The rules of docs/code.md that no compiler checks'
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

layers="base format stream machine host buildid symbols unwind session cli"

# in_sources PATTERN [DIRECTORY]: the matches of a Perl pattern, each with its file.
in_sources() {
	(cd "$top/src" && grep -rPo --include='*.[ch]' "$1" "${2:-.}") || test $? = 1
}

test_expect_success 'a layer includes only the layers below it' '
	is "$(ls "$top/src/common" | xargs)" "$(echo $layers | xargs -n 1 | sort | xargs)" &&
	allowed= &&
	for layer in $layers; do
		allowed=$allowed${allowed:+|}$layer
		in_sources "#include \"(?!($allowed)/).*" "common/$layer" || return 1
	done >found &&
	test_must_be_empty found
'

test_expect_success "a tool includes no other tool's files" '
	for tool in $tools; do
		in_sources "#include \"(\.\.|pd-(?!${tool#pd-}/)).*" "$tool" || return 1
	done >found &&
	test_must_be_empty found
'

test_expect_success 'every function that returns an error is must_check' '
	in_sources "^(typedef |static (inline )?)struct error \*.*|^\s*struct error \*\(\*.*" >found &&
	in_sources "^struct error \*.*" | sed -n "/^[^:]*\.h:/p" >>found &&
	test_must_be_empty found
'

test_expect_success 'a discarded error does not compile' '
	compile() {
		make -s -C "$top" --eval "flags: ; @echo \$(ALL_CPPFLAGS) \$(WARNINGS)" flags WERROR= >flags &&
		printf "#include \"base/os/stop.h\"\nint main(void) { $1; }\n" >main.c &&
		(cd "$top" && xargs cc -c -o /dev/null "$HOME/main.c" <"$HOME/flags")
	} &&
	compile "return !stop_check()" &&
	! compile "stop_check()" &&
	! compile "error_clear(&stop_check())"
'

test_expect_success 'no struct or enum tag is defined twice' '
	in_sources "\b(struct|enum) \K\w+(?= \{$)" | cut -d : -f 2 | sort >tags &&
	grep -x record tags &&
	uniq -d tags >found &&
	test_must_be_empty found
'

test_expect_success 'no folder is far past twenty files' '
	find "$top/src" -type f -printf "%h\n" | sort | uniq -c | awk "\$1 > 24" >found &&
	test_must_be_empty found
'

test_done
