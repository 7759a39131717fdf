#pragma once

#include "objects.h"

/*
 * A tree that is edited in memory. Only the directories on the way to its edits are read or
 * written, so the size of the repository does not matter. Paths are relative to its top.
 */
struct tree_builder;

/* Starts from a commit's tree, or for NULL from nothing. repo must outlive the draft. */
struct tree_builder *tree_builder_new(const struct git_repo *repo, const char *commit,
				      size_t digits);
void tree_builder_free(struct tree_builder *builder);
DEFINE_SCOPED(tree_builder, tree_builder_free)

/* Reads what the calls below need for these paths. */
int tree_builder_load(struct tree_builder *builder, const GPtrArray *paths, struct ws_error *err);

/* The file, symlink or submodule at path. */
struct tree_entry tree_builder_get(const struct tree_builder *builder, const char *path);

bool tree_builder_in_submodule(const struct tree_builder *builder, const char *path);

/* Returns false if a directory is at path, or a file on the way: make removals first. */
bool tree_builder_set(struct tree_builder *builder, const char *path, struct tree_entry tree_entry);

/* Stores the edited trees, and gives the id of the top one. The draft can be edited further. */
int tree_builder_write(struct tree_builder *builder, const char *scratch, char **id,
		       struct ws_error *err);
