# Targets: all, test, test-long, test-sanitized, fuzz, fuzz-check, lint, install, uninstall, dist,
# deb, lint-deb, demo, bench, setup, clean.
#   V=1          show the commands
#   WERROR=1     make warnings errors
#   DEBUGINFOD=  leave out pd-buildid --debuginfod, even if its library is there
#   SANITIZE=1   build with ASan and UBSan, in build-sanitize/
#   FUZZ_SECONDS=600  how long `make fuzz` runs each target

VERSION := 0.2.0
TOOLS := $(notdir $(wildcard src/pd-*))
RECIPES := $(wildcard examples/pd-*)

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/pd-tools
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
BUILD ?= build$(if $(SANITIZE),-sanitize)
PKG_CONFIG ?= pkg-config
# Another compiler may lack the linker plugin that link-time optimization needs.
CFLAGS ?= -O2 -g $(if $(filter default,$(origin CC)),-flto=auto)

PACKAGES := libelf libdw libzstd liblz4 zlib jansson libmd libxxhash libtraceevent
WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Wshadow \
	-Wformat=2 -Wno-format-nonliteral -Wmissing-prototypes -Wstrict-prototypes -Wundef -Wvla \
	-Wwrite-strings -Werror=unused-result $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer) $(if $(FUZZ),-fsanitize=fuzzer-no-link)

# Expanded when used, so that `make setup test` sees what setup installed.
DEBUGINFOD ?= $(shell $(PKG_CONFIG) --exists libdebuginfod && echo 1)
DEFINES = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPD_VERSION='"$(VERSION)"' -Isrc/common \
	-Isrc $(if $(DEBUGINFOD),-DHAVE_DEBUGINFOD)
ALL_CPPFLAGS = $(DEFINES) $(shell $(PKG_CONFIG) --cflags $(PACKAGES)) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(SANITIZERS) $(CFLAGS)
ALL_LDLIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -liberty -lm $(LDLIBS)

files = $(wildcard $(1)/*.$(2) $(1)/*/*.$(2) $(1)/*/*/*.$(2))
objects = $(patsubst %.c,$(BUILD)/%.o,$(call files,$(1),c))
tool_parts = $(if $(filter $(TOOLS),$(1)),$(filter-out %/main.o,$(call objects,src/$(1))))
PROGRAMS := $(TOOLS:%=$(BUILD)/bin/%)
LIBRARY := $(BUILD)/libcommon.a
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard t/unit/*.c))
TEST_HELPERS := $(patsubst %.c,$(BUILD)/%,$(wildcard t/helper/*.c))
TEST_PRELOADS := $(patsubst %.c,$(BUILD)/%.so,$(wildcard t/preload/*.c))
FUZZ_TARGETS := $(TOOLS:%=$(BUILD)/t/fuzz/%)
SOURCES := $(call files,src/*,c)
TEST_SOURCES := $(wildcard t/*/*.c)
HEADERS := $(call files,src/*,h) $(wildcard t/*/*.h)
SCRIPTS := $(wildcard .ci/run scripts/* completion/* demo/*.sh examples/pd-* t/*.t t/lib/*.sh \
	t/lib/await-cpu t/lib/run-readme t/lib/unprivileged/perf t/fuzz/run)
DIST := pd-tools-$(VERSION)

ifneq ($(V),1)
say = @printf '  %-7s %s\n' $(1) $(2);
endif

.PHONY: all test lint lint-format lint-tidy lint-analyse lint-scripts lint-man demo bench setup clean
.PHONY: test-long test-sanitized test-programs install uninstall version dist deb lint-deb
.PHONY: fuzz fuzz-check run-fuzzers $(TOOLS:%=fuzz-%)
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(PROGRAMS)

# Under -j too, nothing is built before its packages are there.
$(BUILD)/%.o: %.c Makefile | $(filter setup,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	$(call say,CC,$<)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(LIBRARY): $(call objects,src/common)
	$(call say,AR,$@)rm -f $@ && $(AR) rcs $@ $^

link = $(call say,LINK,$@)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LDLIBS)

$(PROGRAMS): $(BUILD)/bin/%: $$(call objects,src/$$*) $(LIBRARY)
	@mkdir -p $(@D)
	$(link)

# t/unit/pd-NAME.c is also linked with that tool's objects, all but the one with main().
$(UNIT_TESTS): $(BUILD)/t/unit/%: $(BUILD)/t/unit/%.o $$(call tool_parts,$$*) $(LIBRARY)
	$(link) $(shell $(PKG_CONFIG) --libs cmocka)

$(TEST_HELPERS): %: %.o $(LIBRARY)
	$(link)

$(BUILD)/t/preload/%.o: ALL_CFLAGS += -fPIC
$(TEST_PRELOADS): %.so: %.o
	$(link) -shared -ldl

# The example of a filter is built from the page that shows it.
$(BUILD)/docs/pd-leaf.c: docs/code.md
	@mkdir -p $(@D)
	@sed -n '/^```c$$/,/^```$$/{//!p}' $< >$@

$(BUILD)/docs/pd-leaf: $(BUILD)/docs/pd-leaf.c $(LIBRARY)
	$(link) $(ALL_CPPFLAGS)

test-programs: all $(BUILD)/docs/pd-leaf $(UNIT_TESTS) $(TEST_HELPERS) $(TEST_PRELOADS)

# prove starts the scripts in this order, so those that take longest come first.
LONG_TESTS := $(wildcard $(patsubst %,t/%-*.t,0850 0875 0270 0320 0240 0305 0310 0050 0700 0710 0715 0810 \
	0295 0870 0820 0560 0585 0660 0540 0860 0510 0575))
SLOW_TESTS := $(wildcard $(patsubst %,t/%-*.t,0300 0600 0430 0420 0400 0520 0610))
QUICK_TESTS := $(SLOW_TESTS) $(filter-out $(LONG_TESTS) $(SLOW_TESTS),$(wildcard t/*.t))
SANITIZED_TESTS := $(filter-out t/0270-% t/0320-% t/08%,$(LONG_TESTS)) $(QUICK_TESTS) $(UNIT_TESTS)

# There are more scripts at once than cores, because a script that records mostly waits for perf.
CORES := $(shell nproc)
TEST_JOBS ?= $(shell echo $$(($(CORES) * 2 + 1)))

# T names the tests to run, as in: make test T=t/0020-convert.t
test: T ?= $(QUICK_TESTS) $(UNIT_TESTS)
test: export PD_JUDGE ?= older
test-long: T ?= $(LONG_TESTS) t/0450-property.t
test-long: export PD_SEEDS ?= 80
test test-long: | $(filter setup,$(MAKECMDGOALS))
	@$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(CORES)) test-programs
	PD_BUILD=$(abspath $(BUILD)) CMOCKA_MESSAGE_OUTPUT=TAP \
		prove --exec '' --jobs $(TEST_JOBS) --timer --directives $(PROVE_FLAGS) $(T)

# Under the sanitizers too, except for the scripts that mostly test a recipe or another program.
test-sanitized:
	@$(MAKE) --no-print-directory SANITIZE=1 CFLAGS='-O1 -g' PD_JUDGE=newer \
		test T='$$(SANITIZED_TESTS)'

# A fuzz target is a whole tool, whose main() libFuzzer calls by another name.
ifdef FUZZ
$(BUILD)/%/main.o: ALL_CPPFLAGS += -Dmain=tool_main -include t/fuzz/fuzz.h

$(FUZZ_TARGETS): $(BUILD)/t/fuzz/%: $(BUILD)/t/fuzz/%.o $(BUILD)/t/fuzz/fuzz.o \
		$$(call objects,src/$$*) $(LIBRARY)
	$(link) -fsanitize=fuzzer -Wl,--wrap=open64,--wrap=stop_catch_signals

run-fuzzers: $(TOOLS:%=fuzz-%)

$(TOOLS:%=fuzz-%): fuzz-%: $(BUILD)/t/fuzz/%
	$(call say,FUZZ,$*)t/fuzz/run $< $(FUZZ_FLAGS)
endif

FUZZ_SECONDS ?= 600
fuzzing = $(MAKE) --no-print-directory FUZZ=1 SANITIZE=1 CC=clang CFLAGS='-O1 -g' BUILD=build-fuzz

fuzz:
	+@$(fuzzing) run-fuzzers FUZZ_FLAGS=-max_total_time=$(FUZZ_SECONDS)

# From the seeds alone, and without comparisons, which would bring in addresses and times.
fuzz-check:
	@rm -rf build-fuzz/t/fuzz/*.brief
	+@FUZZ_TIMEOUT=60 FUZZ_CORPUS=brief $(fuzzing) run-fuzzers \
		FUZZ_FLAGS='-seed=1 -runs=3000 -use_cmp=0 -reload=0'

lint: lint-format lint-tidy lint-analyse lint-scripts lint-man

lint-format:
	$(call say,FORMAT,C)clang-format --dry-run --Werror $(SOURCES) $(TEST_SOURCES) $(HEADERS)

lint-tidy: $(patsubst %.c,$(BUILD)/%.tidy,$(SOURCES) $(TEST_SOURCES))

# The analyser's own limit on the steps that it explores in a function is 225000.
TIDY_STEPS ?= 75000
$(BUILD)/%.tidy: %.c $(HEADERS) .clang-tidy
	@mkdir -p $(@D)
	$(call say,TIDY,$<)clang-tidy --quiet $< -- $(ALL_CPPFLAGS) -std=gnu11 \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STEPS) -fno-caret-diagnostics && touch $@

# cppcheck takes whatever a cleanup attribute frees for a leak; ASan finds the real ones.
# It cannot parse must_check on a function pointer, which the compiler enforces anyway.
lint-analyse:
	$(call say,ANALYSE,src)cppcheck --quiet --error-exitcode=1 --library=gnu --suppress=memleak \
		--enable=warning,portability,performance -j$(CORES) -Dmust_check= $(DEFINES) src

lint-scripts:
	$(call say,CHECK,scripts)shellcheck --external-sources $(SCRIPTS)
	$(call say,CHECK,types)mypy --strict --no-error-summary --cache-dir=$(BUILD)/mypy bench

# Our own pages are found in the current directory. Whether others' are depends on the machine.
lint-man:
	$(call say,CHECK,man)cd man && ! mandoc -Tlint * 2>&1 | \
		grep -Pv 'manual not found: Xr (?!pd-)|outdated mandoc.db'

COMMANDS := $(TOOLS) $(notdir $(RECIPES))

# These keep their places under DOCDIR, so that the links between them work there too.
DOCUMENTS := README.md t/README.md demo/app.js $(wildcard docs/* man/*)
DOCUMENT_DIRS := $(patsubst %,"$(DESTDIR)$(DOCDIR)/%",t demo docs man examples)

install: all
	install -d "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(MANDIR)/man1" "$(DESTDIR)$(MANDIR)/man7" \
		"$(DESTDIR)$(COMPLETIONDIR)" $(DOCUMENT_DIRS)
	install -m 755 $(PROGRAMS) $(RECIPES) "$(DESTDIR)$(BINDIR)"
	install -m 644 man/*.1 "$(DESTDIR)$(MANDIR)/man1"
	install -m 644 man/*.7 "$(DESTDIR)$(MANDIR)/man7"
	for command in $(COMMANDS); do \
		install -m 644 completion/pd-tools.bash "$(DESTDIR)$(COMPLETIONDIR)/$$command" || exit; \
	done
	for file in $(DOCUMENTS); do install -m 644 $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; done
	install -m 755 $(RECIPES) "$(DESTDIR)$(DOCDIR)/examples"

uninstall:
	rm -f $(COMMANDS:%="$(DESTDIR)$(BINDIR)/%") $(COMMANDS:%="$(DESTDIR)$(COMPLETIONDIR)/%") \
		$(patsubst man/%,"$(DESTDIR)$(MANDIR)/man1/%",$(wildcard man/*.1)) \
		$(patsubst man/%,"$(DESTDIR)$(MANDIR)/man7/%",$(wildcard man/*.7)) \
		$(patsubst %,"$(DESTDIR)$(DOCDIR)/%",$(DOCUMENTS) $(RECIPES))
	for directory in $(DOCUMENT_DIRS) "$(DESTDIR)$(DOCDIR)"; do \
		[ ! -d "$$directory" ] || rmdir --ignore-fail-on-non-empty "$$directory" || exit; \
	done

version:
	@echo $(VERSION)

dist:
	@mkdir -p $(BUILD)
	$(call say,DIST,$(BUILD)/$(DIST).tar.gz)scripts/dist $(DIST) >$(BUILD)/$(DIST).tmp
	@mv $(BUILD)/$(DIST).tmp $(BUILD)/$(DIST).tar.gz

# From the tarball, since dpkg-buildpackage cleans the tree and writes into its parent.
deb: dist | $(filter setup,$(MAKECMDGOALS))
	rm -rf $(BUILD)/deb && mkdir $(BUILD)/deb
	tar -xzf $(BUILD)/$(DIST).tar.gz -C $(BUILD)/deb
	cd $(BUILD)/deb/$(DIST) && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --no-sign

lint-deb: deb
	lintian --display-info --pedantic --fail-on error,warning $(BUILD)/deb/*.changes

demo: all
	@PATH="$(abspath $(BUILD))/bin:$$PATH" demo/run.sh $(BUILD)/demo

# BASELINE names another build's directory, to compare with; see docs/performance.md.
BENCH_DIR ?= $(BUILD)/bench
BENCH_TARGETS := bench bench-baseline bench-inputs
bench_options = $(bench_mode) $(if $(BASELINE),--baseline "$(BASELINE)")
.PHONY: $(BENCH_TARGETS)
bench-baseline: bench_mode := --baseline-only
bench-inputs: bench_mode := --inputs-only
$(BENCH_TARGETS): export PATH := $(abspath $(BUILD))/bin:$(abspath $(BUILD))/t/helper:$(PATH)
$(BENCH_TARGETS): all $(TEST_HELPERS)
	@export PYTHONDONTWRITEBYTECODE=1; \
		bench/ratios.py $(bench_options) $(BENCH_FLAGS) "$(BENCH_DIR)"; status=$$?; \
		bench/programs.py $(bench_options) "$(BENCH_DIR)" || status=1; \
		bench/redacting.py $(bench_options) "$(BENCH_DIR)" || status=1; \
		bench/unwinding.py $(bench_options) "$(BENCH_DIR)/unwinding" || status=1; \
		bench/frames.py $(bench_options) "$(BENCH_DIR)/frames" || status=1; \
		bench/summing.py $(bench_options) "$(BENCH_DIR)/summing" || status=1; \
		bench/splitting.py $(bench_options) "$(BENCH_DIR)/splitting" || status=1; \
		bench/growth.py $(bench_options) "$(BENCH_DIR)/growth" && exit $$status

setup:
	@scripts/setup $(if $(filter lint fuzz%,$(MAKECMDGOALS)),lint) \
		$(if $(filter %deb,$(MAKECMDGOALS)),deb)

clean:
	rm -rf build build-*/

-include $(patsubst %.c,$(BUILD)/%.d,$(SOURCES) $(TEST_SOURCES))
