#pragma once

#include <git2.h>
#include <glib.h>

/* libgit2, with g_autoptr() for its types. */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_repository, git_repository_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_index, git_index_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_commit, git_commit_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree, git_tree_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_signature, git_signature_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_odb, git_odb_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_odb_object, git_odb_object_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_treebuilder, git_treebuilder_free)

/* Call before any use of libgit2. Starting it takes milliseconds, so only its users pay. */
static inline void libgit2_start(void)
{
	static gsize started;

	if (g_once_init_enter(&started)) {
		git_libgit2_init();
		g_once_init_leave(&started, 1);
	}
}
