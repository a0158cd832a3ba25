#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="pd-redact on real recordings, with perf as the judge"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"
# shellcheck source=t/lib/guests.sh
. "$lib/guests.sh"

cat >work.c <<'EOF'
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>
volatile long watched;
void leaf(void)
{
	for (int i = 0; i < 100000; i++) {
#ifdef __x86_64__
		/* This spells HUSHREGS. */
		__asm__ volatile("movabs $0x5347455248535548, %%r12" ::: "r12");
#endif
	}
}
/* Each has half of the time, whatever a system call costs on this machine. */
void middle(int fd, char *page)
{
	for (int i = 0; i < 200 || clock() < CLOCKS_PER_SEC / 16; i++)
		leaf();
	for (int i = 0; i < 200 || clock() < CLOCKS_PER_SEC / 8; i++)
		for (int j = 0; j < 100; j++)
			read(fd, page, 4096);
}
int main(int argc, char **argv)
{
	char on_stack[16], page[4096];
	int fd = open("/dev/zero", O_RDONLY);

	/*
	 * A stack copy ends at the first page that was never touched, and the kernel leaves a gap of
	 * random size below the arguments and the environment.
	 */
	for (volatile char *at = page; at < argv[0]; at += 4096)
		*at;
	strcpy(on_stack, "HUSHSTACK");
	prctl(PR_SET_NAME, "HUSHTHREAD");
	watched = 1;
	middle(fd, page);
}
EOF

# This runs in namespaces of its own, where it names the host and, if it may, makes a cgroup.
cat >record-secrets <<'EOF'
#!/bin/sh -e
hostname HUSHHOST
if mount -t cgroup2 none /sys/fs/cgroup && mkdir "/sys/fs/cgroup/HUSHCGROUP$$"; then
	trap 'rmdir "/sys/fs/cgroup/HUSHCGROUP$$"' EXIT
	# perf lists the cgroups of version 1 instead, if it finds its controller there.
	grep -q " cgroup .*perf_event" /proc/mounts || : >has-cgroup
	set -- --all-cgroups "$@"
fi
"$RECORDER" record -q --no-bpf-event -N -F 500 --call-graph dwarf,32768 -d --phys-data -I \
	--namespaces -k mono -e cpu-clock/name=HUSHEVENT/ "$@" -- env -i PASSWORD=HUSHENV "$PWD/HUSHDIR/work" --password=HUSHARG
EOF

perf record -q --no-bpf-event -e sched:sched_process_exec -o - -- true >/dev/null 2>&1 && test_set_prereq TRACEPOINTS
perf record -q --no-bpf-event -e mem:0x1000:wu -o - -- true >/dev/null 2>&1 && test_set_prereq BREAKPOINTS
perf record -q --no-bpf-event -e cpu-clock:k -o - -- true >/dev/null 2>&1 && grep -q '^f.* _text$' /proc/kallsyms &&
	test_set_prereq KALLSYMS
"$PD_NEWER_PERF" record -q --no-bpf-event -e cpu-clock --call-graph fp,defer -o - -- true >/dev/null 2>&1 &&
	test_set_prereq DEFER

test_expect_success 'set up' '
	mkdir HUSHDIR &&
	cc -w -g -fno-omit-frame-pointer -Wl,--build-id -o HUSHDIR/work work.c &&
	cc -w -g -fno-omit-frame-pointer -Wl,--build-id -no-pie -o HUSHDIR/fixed work.c
'

# has_no_address ORIGINAL REDACTED
has_no_address() {
	python3 -c 'import sys; from redaction import *
addresses = addresses_in(sys.argv[1])
assert len(addresses) > 10 and not addresses & words_in(read(sys.argv[2]))' "$@"
}

# perf 7.3 crashes if it finds an installed debug file but not its binary, so it gets the bundle.
opens() {
	"$perf" --buildid-dir "$PWD/bundle" script --kallsyms /dev/null -i "$1" -G >lines &&
		has_lines "$(inspect-capture samples "$1")" lines &&
		"$perf" --buildid-dir "$PWD/bundle" report --kallsyms /dev/null --header --stdio -i "$1" >report.txt
}

secrets_are_removed() {
	local wanted="HOST ARG ENV DIR THREAD STACK EVENT" events=()

	test_have_prereq TRACEPOINTS && events=(-e sched:sched_process_exec -e task:task_rename)
	RECORDER=$perf unshare --uts --mount sh -e record-secrets "${events[@]}" "$@" >secret.data || return 1
	test -e has-cgroup && wanted="$wanted CGROUP"
	test "$(uname -m)" = x86_64 && wanted="$wanted REGS"
	pd-buildid -q --all --cache bundle -i secret.data -o plain.data || return 1
	for marker in $wanted; do
		grep -c "HUSH$marker" plain.data || return 1
	done
	for form in pipe:secret.data file:plain.data; do
		pd-redact -q --format="${form%:*}" -i "${form#*:}" -o out.data &&
			! grep -c -e HUSH -e "$PWD" out.data &&
			has_no_address secret.data out.data &&
			is "$(inspect-capture samples out.data)" "$(inspect-capture samples plain.data)" &&
			opens out.data || return 1
	done
}

for options in "-o -" "-o - -z" "-o /proc/self/fd/1 -z"; do
	test_expect_success RECORD,UNSHARE,KALLSYMS "record $options: no marker and no address is left" '
		for_each_perf secrets_are_removed $options
	'
done

test_expect_success BREAKPOINTS "a breakpoint's address is neither in its attr nor in its name" '
	address=$(nm HUSHDIR/fixed | sed -n "s/^0*\(.*\) B watched/\1/p") &&
	perf record -q --no-bpf-event -e "mem:0x$address:wu" -d -o raw.data -- HUSHDIR/fixed &&
	pd-redact -q -i raw.data -o out.data &&
	python3 -c "from redaction import *
for path, has_it in (\"raw.data\", True), (\"out.data\", False):
    assert (0x$address in words_in(read(path))) == (b\"$address\" in read(path)) == has_it"
'

# Prints each sample's period, thread and frames, with each frame's offset in its function.
stacks_by_perf() {
	"$perf" --buildid-dir "$PWD/bundle" script --no-inline -i "$@" -F "tid,period,ip,sym,symoff${more_fields-}" |
		sed -E 's/\s+[0-9a-f]+ ([^ ]*[^0-9a-f ].*)$/ \1/'
}

same_by_perf() {
	stacks_by_perf in.data "$@" >expected && stacks_by_perf out.data "$@" >actual &&
		test_cmp expected actual &&
		for symbol in $symbols; do grep -c "$symbol" actual || return 1; done
}

# A frame without a name is shown as its binary, whose path has changed.
stacks_by_profile() {
	pd-profile -q --folded --cache bundle --by tid "$1" | sed -E 's/\[[^];]*\]/[]/g' |
		awk '{ count = $NF; $NF = ""; sum[$0] += count } END { for (stack in sum) print stack sum[stack] }' | sort
}

# profile_is_same "SYMBOL..." [PERF-OPTION...]: redacts in.data, which must have those symbols.
profile_is_same() {
	symbols=$1
	shift
	pd-redact -i in.data -o out.data &&
		has_no_address in.data out.data &&
		stacks_by_profile in.data >expected && stacks_by_profile out.data >actual &&
		test_cmp expected actual &&
		for symbol in $symbols; do grep -c "$symbol" actual || return 1; done &&
		for_each_perf same_by_perf "$@"
}

record() {
	"${recorder:-perf}" record -q --no-bpf-event -e cpu-clock -F 2000 -k mono -o - "$@" |
		pd-inject-jit --cache bundle | pd-buildid --cache bundle | pd-unwind --cache bundle >in.data
}

test_expect_success RECORD,KALLSYMS 'the bundle names a program, one that is not PIE, and the kernel' '
	record -g -- sh -c "HUSHDIR/work && HUSHDIR/fixed" &&
	profile_is_same "leaf middle vfs_read" &&
	pd-redact --strict -i in.data -o out.data
'

test_expect_success RECORD,KALLSYMS '... unwound stacks' '
	record --call-graph dwarf -- HUSHDIR/work &&
	profile_is_same "middle _start" &&
	pd-redact --strict -i in.data -o out.data
'

test_expect_success RECORD,KALLSYMS '... JIT functions that take turns at one address' '
	record -g -- toy-jit reuse 10 15 &&
	profile_is_same "toy_0 toy_9"
'

test_expect_success RECORD,KALLSYMS,NODE '... Node.js' '
	record -g -- node --perf-prof "${node_app[@]}" 0.3 &&
	profile_is_same fibonacci
'

test_expect_success DEFER,KALLSYMS '... and deferred call chains' '
	recorder=$PD_NEWER_PERF record --call-graph fp,defer -- HUSHDIR/work &&
	perfs=$PD_NEWER_PERF profile_is_same "middle vfs_read"
'

# The paths are spoilt, since perf 7.3 would take this machine's ld.so for the recorded one.
test_expect_success PERF "the bundle names two guests' programs and kernels" '
	unpack_fixtures &&
	for guest in 106:guest:guestwork 200:guest2:guestwork.guest2; do
		IFS=: read -r pid name program <<<"$guest" &&
		mkdir -p roots/$pid/proc && gunzip <"$fixtures/$name.kallsyms.gz" >roots/$pid/proc/kallsyms &&
		install -D "$fixtures/bin/$program" roots/$pid/usr/bin/guestwork &&
		install -D "$fixtures/bin/libspin.so" roots/$pid/usr/lib/libspin.so || return 1
	done &&
	pd-guest-merge -q --guest-data guest.data,$FIRST --guest-data guest2.data,$SECOND <host.data |
		pd-buildid -q --cache bundle --guest-root 106=roots/106 --guest-root 200=roots/200 |
		perl -pe "s|/usr/|/USR/|g" >in.data &&
	rm -r roots/*/usr &&
	more_fields=,machine_pid profile_is_same "guest_apricot second_apricot libspin_walnut clear_user_erms" \
		--guestmount "$PWD/roots"
'

# Prints the capture's host name, the start of each home directory, and its command line's longer words.
private_strings() {
	python3 -c 'import sys; from redaction import *
c = Capture.load(sys.argv[1])
found = {*re.findall(rb"/(?:home|Users|root)/[\w.-]+", read(sys.argv[1])), c.features.get(3, b"")[4:].split(b"\0")[0]}
found |= {word for word in re.findall(rb"[ -~]{6,}", c.features.get(11, b"")) if word[:2] in (b"--", b"./") or b"/bin/" in word}
sys.stdout.buffer.write(b"".join(word + b"\n" for word in found if len(word) > 3))' "$1"
}

still_opens() {
	! user_script -i "$file" -F tid >/dev/null 2>&1 ||
		{ user_script -i out.data -G -F tid >lines && test "$(wc -l <lines)" -ge "$samples"; }
}

test_have_prereq CORPUS && while IFS=$'\t' read -r name expect _ _ _ _ _ _ _ samples _ <&8; do
	file=$PD_CORPUS/$name
	test "$expect" != copy || test_expect_success "$name keeps its samples, opens, and names nobody" '
		pd-redact -q -i "$file" -o out.data --report r.json &&
		is "$(report_value r.json "output[\"samples\"]")" "$samples" &&
		pd-cat "$file" -o plain.data && private_strings plain.data | tee -a all-private >private &&
		! grep -aoFf private out.data &&
		for_each_perf still_opens
	'
done 8<"$PD_CORPUS/MANIFEST.tsv"

test_expect_success CORPUS 'the corpus had home directories and command lines to lose' '
	grep -c ^/home/ all-private && grep -c ^-- all-private
'

test_done
