#pragma once

#include <stdbool.h>

/*
 * What a machine's files tell about it, and the advice that follows. root is "/", or a directory
 * that stands in for it.
 */

/* The command that installs or updates a package, as a new string. */
char *machine_install_command(const char *root, const char *package);

/* The lines that let a container run cowfs; NULL outside one. */
const char *machine_container_fix(const char *root);

/* Why something is refused, and the lines that fix it. Both are constants. */
struct obstacle {
	const char *cause, *fix;
};

/* The kernel setting that keeps bubblewrap from making namespaces; NULL if none does. */
const struct obstacle *machine_namespace_obstacle(const char *root);

/* The first dotted number in text, as a new string; NULL if there is none. */
char *version_find(const char *text);

bool version_at_least(const char *version, const char *minimum);
