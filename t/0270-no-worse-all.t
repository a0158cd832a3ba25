#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="The pipeline loses no name, line or frame, whatever built the program"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/differential.sh
. "$lib/differential.sh"

for linker in bfd gold lld mold; do
	for form in pie no-pie static stripped; do
		for id in sha1 none; do
			test_expect_success "RECORD,LD_${linker^^}" "$linker, $form, build id $id" '
				loses_nothing "fp dwarf" build_c $linker $form $id
			'
		done
	done
done

test_expect_success RECORD,GO 'Go' '
	loses_nothing "fp dwarf" build_go
'

test_expect_success RECORD,RUST 'Rust' '
	loses_nothing "fp dwarf" build_rust
'

test_done
