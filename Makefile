VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wundef -Wvla -Wwrite-strings

COMMON_PACKAGES := glib-2.0 sqlite3 jansson inih
CLI_PACKAGES := $(COMMON_PACKAGES) libgit2 libseccomp
DAEMON_PACKAGES := $(COMMON_PACKAGES) fuse3

includes = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $1))
libraries = -pthread -Wl,--as-needed $(shell pkg-config --libs $1)

COMPILE_FLAGS := -std=gnu11 -pthread -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DCOWFS_VERSION='"$(VERSION)"' -Ilibworkspace $(WARNINGS) \
	$(call includes,$(CLI_PACKAGES) $(DAEMON_PACKAGES))

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $1))
LIBRARY := $(BUILD)/libworkspace.a
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))

.PHONY: all install install-unit-tests clean
.SECONDARY:

all: $(BUILD)/cowfs $(if $(wildcard cowfs/*.c),$(BUILD)/cowfsd)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(LIBRARY): $(call objects,libworkspace/*/*.c libworkspace/*/*/*.c)
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/cowfs: $(call objects,cli/*.c cli/*/*.c) $(LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(call libraries,$(CLI_PACKAGES))

$(BUILD)/cowfsd: $(call objects,cowfs/*.c) $(LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(call libraries,$(DAEMON_PACKAGES))

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(call objects,tests/unit/support/*.c) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(call libraries,$(CLI_PACKAGES) cmocka)

install: all
	install -D -m 755 $(BUILD)/cowfs $(DESTDIR)$(PREFIX)/bin/cowfs
	$(if $(wildcard cowfs/*.c),install -D -m 755 $(BUILD)/cowfsd $(DESTDIR)$(PREFIX)/libexec/cowfs/cowfsd)

# For tests/run: puts the unit tests named in UNITS below PREFIX.
install-unit-tests: $(UNITS:%=$(BUILD)/unit/test_%)
	for unit in $(UNITS); do install -D $(BUILD)/unit/test_$$unit $(PREFIX)/unit/$$unit; done

$(BUILD)/tidy/%.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(COMPILE_FLAGS)
	@touch $@

clean:
	$(RM) -r $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
