#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="generated streams keep every record and the round rule"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

test_expect_success 'conversion, compression, sorting and merging, for any sample type and byte order' '
	python3 "$lib/property.py" 0 "${PD_SEEDS:-10}"
'

test_done
