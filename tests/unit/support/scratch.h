#pragma once

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdbool.h>

/*
 * A temporary directory for one test. Names are relative to it, and a helper that cannot do its
 * job fails the test. Returned strings last until the teardown.
 */

int scratch_setup(void **state);
int scratch_teardown(void **state);

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_setup, scratch_teardown)

/* Absolute, with no symlink on the way; "" gives the directory itself. */
const char *scratch_path(const char *name);

/* These create missing parents, and return the path. A file that exists is written in place. */
const char *scratch_mkdir(const char *name);
const char *scratch_write(const char *name, const char *text);
const char *scratch_write_bytes(const char *name, const void *data, size_t size);
const char *scratch_symlink(const char *name, const char *target);

const char *scratch_read(const char *name);
bool scratch_exists(const char *name);

/* Removes a file or a whole tree. */
void scratch_remove(const char *name);
