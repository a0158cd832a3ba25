#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="pd-buildid on real recordings: rebuilds, containers, filesystems and bundles"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

cat >spin.c <<'EOF'
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
volatile long sink;
__attribute__((noinline)) void NAME(void)
{
	for (int i = 0; i < 100000; i++)
		sink += i;
}
int main(void)
{
	for (struct timespec unit; clock() < CLOCKS_PER_SEC * TENTHS / 10; NAME())
		for (int i = 0; i < 10000; i++)
			clock_getres(CLOCK_MONOTONIC, &unit);
	return getenv("HELD") && read(9, &(char){ 0 }, 1) < 0;
}
EOF

# build NAME FILE [TENTHS]: a program that spins in spin_NAME and in the vdso. In some kernels'
# vdso, clock_gettime is a single jump to code without a name, so it would hardly be sampled.
build() {
	cc -g -O1 -Wl,--build-id -DNAME="spin_$1" -DTENTHS="${3:-2}" -o "$2" spin.c
}

# record MODE COMMAND...: into raw.data, with $perf, caching nothing.
record() {
	mode=$1
	shift
	rm -rf .debug raw.data
	if [ "$mode" = pipe ]; then
		"$perf" record -q --no-bpf-event -e cpu-clock -o - "$@" >raw.data
	else
		"$perf" record -q --no-bpf-event -N -e cpu-clock -o raw.data "$@"
	fi
}

# Each thread's name, and the spin_ functions that perf gives it in out.data.
spun() {
	user_script -i out.data -F comm,ip,sym >script.txt &&
		awk '$3 ~ /^spin_/ { print $1 ":" $3 }' script.txt | sort -u | xargs
}

spun_is() {
	is "$(spun)" "$1"
}

never_names_the_new() {
	mode=$1 change=$2
	build old app && install -D app attic/deep/old && build new new &&
		record "$mode" -- ./app &&
		pd-buildid --strict --list <raw.data >known &&
		pd-buildid --strict <raw.data >out.data &&
		rm -rf .debug && sleep 0.05 && $change &&
		test_expect_code 1 pd-buildid --strict <raw.data >out.data 2>err &&
		grep "/app: " err &&
		inspect-capture mmaps out.data >ids && "$perf" buildid-list -i out.data >>ids &&
		! grep "$(build_id_of new)" ids &&
		! test -e "$(cache_entry .debug new)" && ! test -e "$(cache_entry .debug attic/deep/old)" &&
		if [ "$mode" = file ] || inspect-capture mmaps raw.data | grep -v " - " | grep /app; then
			pd-buildid --strict --search attic <raw.data >out.data
		else
			pd-buildid --strict --search attic --known-build-ids known <raw.data >out.data
		fi &&
		spun_is app:spin_old
}

for mode in file pipe; do
	for change in "build new app" "cp new app"; do
		test_expect_success RECORD "$mode mode, then $change: the new binary is not taken; the old is found" '
			for_each_perf never_names_the_new $mode "$change"
		'
	done
done

distrusts_the_table() {
	build old app && build new new && sleep 0.05 &&
		record file -- sh -c "./app && $1" &&
		test_expect_code 1 pd-buildid --strict <raw.data >out.data 2>err &&
		grep "/app: " err &&
		inspect-capture mmaps out.data >ids && ! grep "$(build_id_of new)" ids &&
		pd-dump --folded <out.data >folded &&
		! grep spin_new folded
}

test_expect_success RECORD 'a table that perf made from the next build is not believed' '
	for_each_perf distrusts_the_table "cp new app" &&
	for_each_perf distrusts_the_table "rm app && cp new app"
'

live() {
	rm -rf .debug &&
		"$perf" record -q --no-bpf-event -e cpu-clock --no-buffering -o - "$@" | pd-buildid --strict >out.data
}

# has_id BINARY: pd-buildid has written a mapping with its build id.
has_id() {
	od -An -v -tx1 out.data 2>/dev/null | tr -d " \n" | grep "$(build_id_of "$1")" >/dev/null
}

both_ids="eventually has_id one && eventually has_id two"

builds_in_turn() {
	build one one && build two two &&
		held_until "eventually has_id one && echo && eventually has_id two" \
			live -- sh -c "cp one app && sleep 0.05 && ./app; rm app; cp two app && sleep 0.05 && ./app; rm app" &&
		for_each_perf spun_is "app:spin_one app:spin_two"
}

test_expect_success RECORD 'two builds in turn at one path keep their own symbols' '
	for_each_perf builds_in_turn
'

# contained SETUP NAME: runs mnt/app as NAME, after SETUP has made it on a private mount.
cat >contained <<'EOF'
#!/bin/sh
exec unshare --mount --pid --fork --kill-child sh -c "$1"' && ln -sf mnt/app '"$2"'.link && sleep 0.05 && exec ./'"$2"'.link'
EOF
chmod +x contained
mkdir mnt

# two_containers SETUP: @ stands for one, and for two.
two_containers() {
	held_until "$both_ids" live -- sh -c './contained "$1" one & ./contained "$2" two; wait' sh \
		"${1//@/one}" "${1//@/two}" &&
		for_each_perf spun_is "one.link:spin_one two.link:spin_two"
}

test_expect_success RECORD,UNSHARE 'two containers with different programs at one path, after both have gone' '
	build one one 5 && build two two 5 &&
	for_each_perf two_containers "mount -t tmpfs none mnt && cp @ mnt/app"
'

overlay="mkdir -p @.up && mount -t tmpfs none @.up && mkdir @.up/u @.up/w &&
	mount -t overlay none -o lowerdir=@.low,upperdir=@.up/u,workdir=@.up/w mnt"
mkdir one.low && unshare --mount sh -c "${overlay//@/one}" 2>/dev/null &&
	test_set_prereq OVERLAYFS

test_expect_success RECORD,OVERLAYFS 'likewise on overlayfs, with layers on different filesystems' '
	install -D one one.low/app && install -D two two.low/app &&
	for_each_perf two_containers "$overlay"
'

truncate -s 128M btrfs.img && mkfs.btrfs -q btrfs.img >/dev/null 2>&1 &&
	unshare --mount mount -o loop btrfs.img mnt 2>/dev/null && test_set_prereq BTRFS

cat >on-btrfs <<'EOF'
#!/bin/sh
exec unshare --mount bash -o pipefail -ec 'mkdir -p fs && mount -o loop btrfs.img fs && '"$1"
EOF
chmod +x on-btrfs

test_expect_success RECORD,BTRFS 'on btrfs, two subvolumes whose files have one inode are told apart' '
	./on-btrfs "btrfs -q subvolume create fs/one && cp one fs/one/app && cp one fs/one/alone &&
		btrfs -q subvolume snapshot fs/one fs/two && cp two fs/two/app" &&
	perf=perf &&
	held_until "$both_ids" ./on-btrfs "mount --bind fs/one mnt &&
		perf record -q -e cpu-clock --no-buffering -o - -- sh -c \"./contained true one &
			./contained '\''mount --bind fs/two mnt'\'' two; wait\" |
		tee raw.data | pd-buildid --strict >out.data" &&
	for_each_perf spun_is "one.link:spin_one two.link:spin_two"
'

test_expect_success RECORD,BTRFS 'afterwards such a file is not trusted, and one without a twin is' '
	./on-btrfs "mount --bind fs/one mnt &&
		perf record -q -e cpu-clock --no-buildid-cache -o - -- sh -c \"mnt/alone;
			./contained '\''mount --bind fs/two mnt'\'' two\" >raw.data &&
		pd-buildid <raw.data >out.data 2>err" &&
	grep "mnt/app: another btrfs subvolume" err &&
	is "$(inspect-capture mmaps out.data | sort -n | awk "/mnt/ { print \$5 }" | xargs)" "$(build_id_of one) -"
'

test -r "$(echo /proc/$$/map_files/* | cut -d " " -f 1)" && test_set_prereq MAP_FILES

keeps_deleted() {
	"$perf" record -q --no-bpf-event -e cpu-clock -o - -p "$1" -- await-cpu "$1" 10 | pd-buildid --strict >out.data &&
		spun_is deleted:spin_deleted && rm -r .debug
}

test_expect_success RECORD,MAP_FILES 'a running program whose file has been replaced is taken from its mapping' '
	build deleted deleted 600 && rm -rf .debug &&
	{ ./deleted & } && pid=$! && test_when_finished "kill $pid" &&
	eventually grep -q deleted "/proc/$pid/comm" &&
	rm deleted && cp one deleted &&
	for_each_perf keeps_deleted "$pid"
'

bundle_serves() {
	set -- "$perf" --buildid-dir "$PWD/far/away/bundle" &&
		"$@" report -i far/away/out.data --stdio --sort dso,sym >report.txt &&
		grep "app .* spin_bundled" report.txt &&
		grep "\[vdso\] .*clock_getres" report.txt &&
		"$@" annotate -i far/away/out.data --stdio -s spin_bundled >annotated.txt &&
		grep -E "^ +[0-9]+\.[0-9]+ +: +[0-9a-f]+: +(add|mov|lea|cmp)" annotated.txt
}

bundle_moves() {
	rm -rf far bundle && mkdir -p far/away && build bundled app 5 &&
		objcopy --only-keep-debug app app.debug && objcopy -S --add-gnu-debuglink=app.debug app &&
		record "$1" -- ./app &&
		pd-buildid --strict --cache bundle <raw.data >out.data &&
		tar cf - bundle out.data | tar xf - -C far/away && rm -r bundle app app.debug &&
		pd-buildid --missing --cache far/away/bundle <out.data &&
		pd-buildid --verify-cache --cache far/away/bundle &&
		if [ "$1" = pipe ]; then for_each_perf bundle_serves; else bundle_serves; fi
}

# A file of a newer perf is not for an older one.
test_expect_success RECORD 'a bundle that was moved serves report and annotate, with the originals gone' '
	for_each_perf bundle_moves file &&
	for_each_perf bundle_moves pipe
'

lists_the_same() {
	"$perf" buildid-list -i out.data | sort >expected &&
		pd-buildid --list <out.data | sort >actual &&
		test_cmp expected actual
}

test_expect_success RECORD '--list is perf buildid-list' '
	for_each_perf lists_the_same
'

grep -q "^0*[1-9a-f][0-9a-f]* . _text$" /proc/kallsyms &&
	perf record -q -e cpu-clock:k -o - -- true >/dev/null 2>&1 && test_set_prereq KALLSYMS

kernel_is_kept() {
	record pipe -g -- dd if=/dev/zero of=/dev/null bs=64k count=20000 status=none &&
		pd-buildid --strict <raw.data | cat >out.data &&
		id=$(pd-buildid --kernel-maps | awk '/kernel.kallsyms/ { print $1 }') &&
		is "$id" "$("$perf" buildid-list -k)" &&
		"$perf" buildid-list -i out.data | grep "$id \[kernel.kallsyms\]" &&
		"$perf" script -i out.data -F ip,sym --kallsyms ".debug/[kernel.kallsyms]/$id/kallsyms" |
		grep -ci "ffff.* .*read"
}

test_expect_success RECORD,KALLSYMS 'the kernel of this boot gets its id, in a pipe too, and its kallsyms are cached' '
	for_each_perf kernel_is_kept
'

test_expect_success NEWER_PERF,KALLSYMS '--kernel-maps is perf buildid-list -m' '
	"$PD_NEWER_PERF" buildid-list -m | grep kernel.kallsyms | cut -d " " -f 1,2,4 >expected &&
	pd-buildid --kernel-maps | sed -n 1p | cut -d " " -f 1,2,4 >actual &&
	test_cmp expected actual
'

test_done
