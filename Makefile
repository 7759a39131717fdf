# make              builds build/cowfs; installs no package
# make install      also uninstall; both honour PREFIX and DESTDIR
# make dist         a source archive in build/
# make deb          a Debian package in build/
# make demo         shows the main flow on a throwaway home
# make test         SLOW=1 adds the slow tests; SUITES='unit cli/status' selects;
#                   SANITIZE=address,undefined or thread
# make test-newest-git  the suites of commits, with conda-forge's git; needs micromamba
# make test-agents  the real Claude Code and Codex against a mock API; needs root
# make test-tools   real developer tools inside; SUITES=vite selects; needs root
# make test-others  Python's tests, stress-ng and fio, inside against outside
# make soak         the random tests and the kills at length
# make bench        times beside other overlays; BENCH='reads builds --rounds 3' selects
# make fuzz         ten minutes of libFuzzer each; TARGETS and FUZZ_SECONDS change that
# make lint         clang-format, clang-tidy, shellcheck, and the rules for folders
#
# From deb on, they first install the packages that they lack.

VERSION := 0.1.0
PREFIX ?= /usr/local
# zsh and fish leave the tilde in PREFIX=~/.local as it is.
override PREFIX := $(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(HOME)$(PREFIX:~%=%),$(PREFIX))

comma := ,
BUILD ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))

# Flags

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra $(WERROR) -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wundef -Wvla -Wwrite-strings

LIBFUZZER := $(findstring fuzzer,$(SANITIZE))

ifdef SANITIZE
CHECKS := -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
# With gcc's shared runtimes, UBSan ignores log_path, so a daemon's report would go unseen.
CHECKS += $(if $(findstring clang,$(CC)),,-static-libasan -static-libubsan)
else
# A level that the packager or the compiler has chosen stands. Any level needs optimisation.
MACROS := $(shell $(CC) $(CPPFLAGS) $(CFLAGS) -dM -E -x c /dev/null 2>/dev/null)
FORTIFY := $(if $(filter _FORTIFY_SOURCE,$(MACROS)),, \
	$(if $(filter __OPTIMIZE__,$(MACROS)),-D_FORTIFY_SOURCE=2))
CHECKS := $(FORTIFY) -fstack-protector-strong -fstack-clash-protection
endif

COMMON_PACKAGES := glib-2.0 sqlite3 jansson
CLI_PACKAGES := $(COMMON_PACKAGES) libgit2 zlib libseccomp ncursesw
DAEMON_PACKAGES := $(COMMON_PACKAGES) fuse3
SECRETS_PACKAGES := glib-2.0 jansson openssl
OLDEST := glib-2.0 >= 2.70, sqlite3 >= 3.37, libgit2 >= 1.1, fuse3 >= 3.10, openssl >= 3.0

# pkg-config is asked only by recipes, when the packages are known to be there.
includes = $(patsubst -I%,-isystem %,$(filter -I%,$(shell pkg-config --cflags $1)))
SOURCE_FLAGS = -std=gnu11 -pthread -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_70 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_70 \
	-DCOWFS_VERSION='"$(VERSION)"' -Ilibworkspace $(WARNINGS) \
	$(call includes,$(CLI_PACKAGES) $(DAEMON_PACKAGES) $(SECRETS_PACKAGES))
link = $(CC) $(CHECKS) $(CFLAGS) -pthread -pie -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS) \
	-o $@ $^ $(shell pkg-config --libs $1)

# Building

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $1))
LIBRARY := $(BUILD)/libworkspace.a

.PHONY: all libraries clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/cowfs $(BUILD)/cowfs-follow $(BUILD)/cowfs-init $(BUILD)/cowfs-secrets \
	$(BUILD)/cowfs-sudo $(BUILD)/cowfsd

libraries:
	@tests/install-packages --check build
	@pkg-config --print-errors --exists '$(OLDEST)'

$(BUILD)/obj/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CHECKS) -fPIE $(CFLAGS) -MMD -MP -c -o $@ $<

$(LIBRARY): $(call objects,libworkspace/*/*.c)
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/cowfs: $(call objects,cli/*.c cli/*/*.c) $(LIBRARY)
	$(call link,$(CLI_PACKAGES))

$(BUILD)/cowfsd: $(call objects,cowfs/*.c) $(LIBRARY)
	$(call link,$(DAEMON_PACKAGES))

$(BUILD)/cowfs-follow: $(call objects,cowfs/follow/*.c) $(LIBRARY)
	$(call link,$(CLI_PACKAGES))

$(BUILD)/cowfs-init: $(call objects,cowfs/init/*.c) $(LIBRARY)
	$(call link,glib-2.0)

$(BUILD)/cowfs-secrets: $(call objects,cowfs/secrets/*.c) $(LIBRARY)
	$(call link,$(SECRETS_PACKAGES))

$(BUILD)/cowfs-sudo: $(call objects,cowfs/sudo/*.c) $(LIBRARY)
	$(call link,glib-2.0 libseccomp)

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(call objects,tests/unit/support/*.c) $(LIBRARY)
	@mkdir -p $(@D)
	$(call link,$(CLI_PACKAGES) cmocka)

$(BUILD)/unit/test_changes: $(call objects,cli/outline.c)

# A fuzz target's main() is libFuzzer's, or else one that replays the seeds.
$(BUILD)/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(if $(LIBFUZZER),,$(call objects,tests/fuzz/support/*.c)) \
		$(LIBRARY)
	@mkdir -p $(@D)
	$(call link,$(CLI_PACKAGES))

$(BUILD)/model/driver: $(call objects,tests/model/*.c) $(LIBRARY)
	@mkdir -p $(@D)
	$(call link,$(COMMON_PACKAGES))

$(BUILD)/example/example: $(call objects,tests/example/*.c) $(LIBRARY)
	@mkdir -p $(@D)
	$(call link,$(CLI_PACKAGES))

$(BUILD)/man/%: docs/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

clean:
	$(RM) -r $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

# Installing

# Each is SOURCE:PLACE, with PLACE below PREFIX.
PROGRAMS := $(BUILD)/cowfs:bin/cowfs $(BUILD)/cowfs-init:libexec/cowfs/cowfs-init \
	$(BUILD)/cowfs-follow:libexec/cowfs/cowfs-follow $(BUILD)/cowfsd:libexec/cowfs/cowfsd
PROGRAMS += $(BUILD)/cowfs-secrets:libexec/cowfs/cowfs-secrets
PROGRAMS += $(BUILD)/cowfs-sudo:libexec/cowfs/cowfs-sudo
PROGRAMS += cli/vscode/cowfs-claude:bin/cowfs-claude cli/vscode/cowfs-codex:bin/cowfs-codex
COMPLETIONS := cli/completion/cowfs.bash:share/bash-completion/completions/cowfs \
	cli/completion/cowfs.zsh:share/zsh/site-functions/_cowfs \
	cli/completion/cowfs.fish:share/fish/vendor_completions.d/cowfs.fish
MANUALS := $(foreach page,$(patsubst docs/%.scd,%,$(wildcard docs/*.scd)), \
	$(BUILD)/man/$(page):share/man/man$(subst .,,$(suffix $(page)))/$(page))
HAVE_SCDOC := $(shell command -v scdoc)
DATA := $(COMPLETIONS) $(if $(HAVE_SCDOC),$(MANUALS))

source = $(firstword $(subst :, ,$1))
place = "$(DESTDIR)$(PREFIX)/$(lastword $(subst :, ,$1))"
define install_file
install -D -m $2 $(call source,$1) $(call place,$1)

endef

.PHONY: install uninstall dist deb

install: $(foreach file,$(PROGRAMS) $(DATA),$(call source,$(file)))
	$(foreach file,$(PROGRAMS),$(call install_file,$(file),755))
	$(foreach file,$(DATA),$(call install_file,$(file),644))
	$(if $(HAVE_SCDOC),,@echo 'The man pages were left out: they need scdoc.' >&2)

uninstall:
	$(RM) $(foreach file,$(PROGRAMS) $(COMPLETIONS) $(MANUALS),$(call place,$(file)))
	$(RM) -d $(call place,libexec/cowfs)

SOURCES := $(wildcard .ci .clang-format .clang-tidy .gitignore .packaging .shellcheckrc \
	Makefile README.md cli cowfs docs libworkspace tests)

dist:
	@mkdir -p $(BUILD)
	@tar --create --gzip --file $(BUILD)/cowfs-$(VERSION).tar.gz --sort=name --owner=0 --group=0 \
		--mode=go=u-w --transform='s,^,cowfs-$(VERSION)/,S' $(SOURCES)
	@echo $(BUILD)/cowfs-$(VERSION).tar.gz

deb: packages
	@$(RM) -r $(BUILD)/deb
	@$(MAKE) --silent install DESTDIR=$(BUILD)/deb PREFIX=/usr
	@.packaging/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

# Trying and testing

NEEDS_deb := build manual deb
NEEDS_demo := build run manual
NEEDS_test := build run manual test
NEEDS_test-newest-git := $(NEEDS_test)
NEEDS_test-agents := $(NEEDS_test)
NEEDS_test-tools := $(NEEDS_test) tools
NEEDS_test-others := $(NEEDS_test) others
NEEDS_soak := build run test
NEEDS_bench := build run bench
NEEDS_fuzz := build fuzz
NEEDS_lint := build test lint

.PHONY: packages demo test test-newest-git test-agents test-tools test-others
.PHONY: soak bench fuzz fuzz-all stage

# One target for all goals, since a package manager does not run twice at once.
packages:
	@tests/install-packages $(foreach goal,$(MAKECMDGOALS),$(NEEDS_$(goal)))

demo: packages
	@$(MAKE) --silent all
	@tests/demo $(BUILD)

test: packages
	+@tests/run $(if $(SLOW)$(TAG)$(SUITES),,--quick) $(if $(TAG),-t $(TAG)) $(SUITES)

test-newest-git: packages
	+@tests/newest-git $(or $(SUITES),cli/commit cli/inner cli/rebase unit/git)

test-agents: packages
	+@tests/agents/run

test-tools: packages
	+@tests/tools/run $(SUITES)

test-others: packages
	+@SUITE_SECONDS=3600 TEST_SECONDS=1800 tests/run -v others

soak: packages
	+@SOAK=$(or $(SOAK),25) SUITE_SECONDS=14400 TEST_SECONDS=14400 tests/run -v \
		$(or $(SUITES),model cli/kills cli/cuts cli/beside cli/differential)

bench: packages
	+@tests/bench/run $(BENCH)

TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 600

fuzz: packages
	@$(MAKE) --silent CC=clang SANITIZE=fuzzer,address,undefined fuzz-all

fuzz-all: $(TARGETS:%=fuzz-%)

# New inputs go to the first directory, so the seeds stay as they are.
fuzz-%: $(BUILD)/fuzz/%
	mkdir -p $(BUILD)/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$(BUILD)/fuzz/$*- \
		$(BUILD)/corpus/$* tests/fuzz/seeds/$*

# For tests/run: copies the test programs named in STAGED below PREFIX.
stage: $(STAGED:%=$(BUILD)/%)
	for program in $(STAGED); do install -D $(BUILD)/$$program $(PREFIX)/$$program; done

# Linting

C_FILES = $(shell find $(wildcard cli cowfs libworkspace tests) -name '*.[ch]')
SHELL_FILES = $(shell grep -rlE '^.(!/bin/(ba)?sh|!/usr/bin/env bats| shellcheck shell=)' \
	.ci .packaging cli tests)

.PHONY: lint lint-format lint-structure lint-tidy lint-shell

lint: packages
	@$(MAKE) --no-print-directory lint-format lint-structure lint-shell lint-tidy

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-structure:
	@tests/lint-structure

lint-shell:
	@shellcheck $(SHELL_FILES)

lint-tidy: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

# The object file stands for the source and every header that it includes.
$(BUILD)/tidy/%.ok: $(BUILD)/obj/%.o .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $*.c -- $(SOURCE_FLAGS) -fno-caret-diagnostics
	@touch $@
