#pragma once

#include "git/objects.h"

/*
 * A tree that is edited in memory. Only the directories on the way to its edits are read or
 * written, so the size of the repository does not matter. Paths are relative to its top.
 */
struct tree_builder;

/* Starts from a commit's tree, or for NULL from the empty tree. repo must outlive the builder. */
struct tree_builder *tree_builder_new(const struct git_repo *repo, const char *commit,
				      size_t digits);
void tree_builder_free(struct tree_builder *builder);
DEFINE_SCOPED(tree_builder, tree_builder_free)

/* Reads the trees that lead to paths. Call it before passing a path to the functions below. */
int tree_builder_load(struct tree_builder *builder, const GPtrArray *paths, struct ws_error *err);

/* The file, symlink or submodule at path. For a directory or a missing path, the mode is 0. */
struct tree_entry tree_builder_get(const struct tree_builder *builder, const char *path);

bool tree_builder_in_submodule(const struct tree_builder *builder, const char *path);

/*
 * Sets the entry at path; mode 0 removes it. Returns false if path is a directory or lies below a
 * file, so make removals first.
 */
bool tree_builder_set(struct tree_builder *builder, const char *path, struct tree_entry tree_entry);

/* Stores the edited trees, and gives the id of the top one. The builder can be edited further. */
int tree_builder_write(struct tree_builder *builder, const char *scratch, char **id,
		       struct ws_error *err);
