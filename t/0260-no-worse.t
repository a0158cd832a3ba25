#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="The pipeline loses no name, line or frame of a few programs"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/differential.sh
. "$lib/differential.sh"

test_expect_success RECORD,LD_LLD 'DWARF stacks of a program linked by lld' '
	loses_nothing dwarf build_c lld pie sha1
'

test_expect_success RECORD,LD_BFD 'a stripped program without a build id' '
	loses_nothing fp build_c bfd stripped none
'

test_done
