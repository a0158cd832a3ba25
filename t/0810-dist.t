#!/bin/bash
# shellcheck disable=SC2016,SC2034

test_description="make dist"
# shellcheck source=t/lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# The variables and the jobs of the make that runs the tests are not for these.
unset MAKEFLAGS MAKELEVEL SANITIZE BUILD DESTDIR

release=pd-tools-$(pd-cat --version | sed 's/.* //')

test_expect_success 'make dist gives a tarball that builds and installs without git' '
	make -s -C "$top" dist BUILD="$PD_BUILD" &&
	(umask 077 && tar -xzf "$PD_BUILD/$release.tar.gz" --touch --no-same-permissions) &&
	test ! -e "$release/.git" &&
	make -s -C "$release" install CFLAGS=-O0 PREFIX="$PWD/from-tarball" &&
	from-tarball/bin/pd-cat --version
'

test_expect_success 'other times, modes and build products do not change the tarball' '
	make -s -C "$release" dist &&
	cmp "$PD_BUILD/$release.tar.gz" "$release/build/$release.tar.gz"
'

test_done
