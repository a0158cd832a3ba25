#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="make install, uninstall and dist, and the completion that is installed"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

bash_completion=/usr/share/bash-completion/bash_completion
test -f $bash_completion && test_set_prereq COMPLETION

# The variables and the jobs of the make that runs the tests are not for these.
unset MAKEFLAGS MAKELEVEL SANITIZE BUILD DESTDIR

prefix=$PWD/stage/opt/pd
recipes=$(cd "$top/examples" && echo pd-*)

# stage TARGET DESTDIR. It rebuilds nothing, as other tests are running those programs.
stage() {
	make -s -C "$top" --old-file=all "$1" BUILD="$PD_BUILD" DESTDIR="$PWD/$2" PREFIX=/opt/pd
}

# completes LINE RESULT: types LINE into bash, which then inserts every completion.
completes() {
	echo ". $bash_completion" >bashrc &&
		printf '%s\033*\001echo \n' "$1" |
		PATH=$prefix/bin:$PATH XDG_DATA_DIRS=$prefix/share INPUTRC=/dev/null TERM=dumb LC_ALL=C \
			setsid --wait bash --rcfile bashrc -i >line 2>terminal &&
		is "$(cat line)" "$2"
}

# Prints the long options in a script's usage line, and those that start a line of its --help.
options_of_recipe() {
	"$prefix/bin/$1" --help | perl -nle 'print for /(?:^  |\[)(--[a-z-]+)/g' | LC_ALL=C sort -u | xargs
}

test_expect_success 'make install honours PREFIX and DESTDIR' '
	stage install stage &&
	test -f "$prefix/share/man/man7/pd-tools.7" &&
	for tool in $tools; do
		"$prefix/bin/$tool" --version &&
		test -f "$prefix/share/man/man1/$tool.1" || return 1
	done
'

for recipe in $recipes; do
	test_expect_success "$recipe is installed, with a page that has the options of its --help" '
		"$prefix/bin/$recipe" --help >help &&
		grep "^Usage: $recipe " help &&
		test -x "$prefix/share/doc/pd-tools/examples/$recipe" &&
		sed -n "s/^\.It Fl \(-[a-z-]*\).*/-\1/p" "$prefix/share/man/man1/$recipe.1" | LC_ALL=C sort >in-page &&
		is "$(xargs <in-page)" "$(options_of_recipe "$recipe")"
	'
done

test_expect_success 'the links in the installed docs work' '
	"$top/scripts/check-links" "$prefix/share/doc/pd-tools"
'

test_expect_success 'a link to a missing file or heading would be found' '
	cp -R "$prefix/share/doc/pd-tools" broken &&
	rm broken/man/pd-unwind.1 &&
	sed -i "s/^## Rounds$/## Turns/" broken/docs/streams.md &&
	test_expect_code 1 "$top/scripts/check-links" broken 2>err &&
	grep "README.md: the link to man/pd-unwind.1 " err &&
	grep "docs/jit.md: the link to streams.md#rounds " err
'

test_expect_success 'the guides that the pages name are installed' '
	grep -ho "docs/[a-z-]*\.md" "$prefix"/share/man/man?/* >guides &&
	(cd "$prefix/share/doc/pd-tools" && xargs ls) <guides
'

test_expect_success 'make uninstall removes all of that, and nothing else' '
	stage install "with space" &&
	: >"with space/opt/pd/bin/pd-other" &&
	stage uninstall "with space" &&
	is "$(find "with space" ! -type d)" "with space/opt/pd/bin/pd-other" &&
	test ! -e "with space/opt/pd/share/doc/pd-tools"
'

for tool in $tools; do
	test_expect_success COMPLETION "$tool: every option is completed" '
		$tool --help >help &&
		options=$(sed -n "s/^  .\{4\}\(--[a-z-]*\).*/\1/p" help | LC_ALL=C sort | xargs) &&
		completes "$tool --" "$tool $options"
	'
done

test_expect_success COMPLETION 'choices are completed, after a space or an =' '
	completes "pd-cat --compress " "pd-cat --compress gzip lz4 zstd" &&
	completes "pd-dump --weight=p" "pd-dump --weight=period" &&
	completes "pd-redact --keep k" "pd-redact --keep kernel" &&
	completes "pd-buildid --progress=a" "pd-buildid --progress=always auto"
'

test_expect_success COMPLETION 'record types are completed, in either case, and so are the items of a list' '
	completes "pd-dump --type MM" "pd-dump --type MMAP MMAP2" &&
	completes "pd-dump --type=schedstat_d" "pd-dump --type=SCHEDSTAT_DOMAIN" &&
	completes "pd-dump --type COMM,SAM" "pd-dump --type COMM,SAMPLE" &&
	completes "pd-profile --by host,cg" "pd-profile --by host,cgroup"
'

test_expect_success 'every record type that --help lists is accepted' '
	types=$(pd-dump --help | sed -n "/^Values of --type/,/^$/s/^  //p" | xargs) &&
	test -n "$types" &&
	pd-dump --type "$types" --version
'

test_expect_success COMPLETION "the scripts' options, directories and commands are completed" '
	mkdir y-dir && : >y-file &&
	for recipe in pd-ci-profile pd-fleet-batch pd-fleet-sum; do
		completes "$recipe --" "$recipe $(options_of_recipe $recipe)" || return 1
	done &&
	completes "pd-ci-profile --base y-" "pd-ci-profile --base y-dir" &&
	completes "pd-ci-profile out -- pd-unwi" "pd-ci-profile out -- pd-unwind" &&
	completes "pd-fleet-record y-d" "pd-fleet-record y-dir" &&
	completes "pd-fleet-batch y-f" "pd-fleet-batch y-file" &&
	completes "pd-fleet-sum --event y-f" "pd-fleet-sum --event y-f"
'

test_expect_success COMPLETION 'files and directories are completed where they belong' '
	mkdir x-dir && : >x-file &&
	completes "pd-dump -i x-f" "pd-dump -i x-file" &&
	completes "pd-dump --report=x-f" "pd-dump --report=x-file" &&
	completes "pd-guest-merge --guest-data x-f" "pd-guest-merge --guest-data x-file" &&
	completes "pd-inject-jit --jit-dir x-" "pd-inject-jit --jit-dir x-dir" &&
	completes "pd-buildid --root x-" "pd-buildid --root x-dir" &&
	completes "pd-buildid --root 12=x-" "pd-buildid --root 12=x-dir" &&
	completes "pd-buildid --guest-root=12=x-" "pd-buildid --guest-root=12=x-dir" &&
	completes "pd-cat --sort x-f" "pd-cat --sort x-file" &&
	completes "pd-cat --progress x-f" "pd-cat --progress x-file"
'

test_expect_success COMPLETION 'and nowhere else' '
	completes "pd-cat --pid x-f" "pd-cat --pid x-f" &&
	completes "pd-dump x-f" "pd-dump x-f"
'

test_done
