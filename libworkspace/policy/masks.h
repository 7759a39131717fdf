#pragma once

#include "policy/options.h"

#include <glib.h>

/*
 * Masked files. To policy_access() and so to every verb, such a file is hidden. Only the daemon
 * shows it, with text that it makes in memory.
 */

/* Whether a mask rule holds for the hidden file or symlink at path. Reads no file's data. */
bool policy_masks(const struct policy *policy, const char *path, mode_t mode);

/* Reads a real file that can be masked, as a new string. -EFBIG or -EILSEQ for any other. */
int mask_read(const char *path, char **text);

/* Warns of the files near the current directory that a mask setting names, but cannot mask. */
void mask_warn(struct policy *policy, const struct setting *setting);

/* If path is a hidden .env file that remedy would show: the option that masks it. Else NULL. */
char *mask_option(const struct policy *policy, const char *path, const char *remedy);

/* The real value of name in the policy's masked files, as a new string. NULL if none has it. */
char *masked_value(const struct policy *policy, const char *name);

/* Whether writing data at path would put a placeholder in the place of a real value. */
bool placeholder_would_replace(const struct policy *policy, const char *path, GBytes *data);

#define PLACEHOLDER_REFUSAL "it has placeholders where the real file has your values"
