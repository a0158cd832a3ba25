#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="the pipeline on the newer perf's recordings, with both perfs as judges"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/pipeline.sh
. "$lib/pipeline.sh"

if ! test_have_prereq NEWER_PERF; then
	skip_all="PD_NEWER_PERF does not name a second perf"
	test_done
fi

recorder=$PD_NEWER_PERF
test_recorder

test_done
