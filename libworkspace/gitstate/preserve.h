#pragma once

#include "gitstate/gitdir.h"
#include "layer/layer.h"

/*
 * Preserves the sandbox's refs and reflog entries when its pin is dropped, by writing them to the
 * layer as loose files over the real ones. Where both have moved a ref, the user's version wins.
 */
struct preserved {
	GPtrArray *files;   /* private */
	GPtrArray *dropped; /* a warning for each thing that cannot be preserved */
	bool is_stale;      /* a ref or reflog that the sandbox changed must be merged anew */
	bool needs_objects; /* the import of a created repository left some objects out */
};

struct preserved *preserved_new(void);
void preserved_free(struct preserved *preserved);
DEFINE_SCOPED(preserved, preserved_free)

/*
 * Adds the sandbox's refs and reflogs in one pinned repository. work_trees has a struct gitdir for
 * each of its work trees. marks are those of applied_marks_load().
 */
int preserved_add_pinned(struct preserved *preserved, const GPtrArray *work_trees,
			 GHashTable *marks, struct ws_error *err);

/* Adds the refs of a created repository that real, its imported copy, did not get. */
int preserved_add_imported(struct preserved *preserved, struct gitdir *gitdir,
			   const struct git_repo *real, struct ws_error *err);

/* Adds HEAD's branch and the refs that the sandbox moved, whatever the user has done to them. */
int preserved_add_forced(struct preserved *preserved, struct gitdir *gitdir, struct ws_error *err);

/* The ids in the preserved refs and reflog entries, one a line, as a new string. */
GString *preserved_tips(const struct preserved *preserved, size_t digits);

/* Writes the files to the layer, except at paths where the layer already has one. */
int preserved_write(const struct preserved *preserved, struct layer *layer);

/*
 * The layer has hard links to the real objects, which protect them from the user's git gc. When a
 * pin is dropped, the links stay if preserved refs may need them. Links whose real files are gone
 * take space, so one small pack replaces them.
 */
struct object_links {
	GHashTable *staying; /* the set of the links' paths that stay; the layer diff owns them */
	GHashTable *packs;   /* new packs: from the path in the view to the temporary file */
};

/*
 * Records which links of one repository stay, and builds its pack. The pack is a temporary file of
 * gitdir, which must live until object_links_write_packs().
 */
void object_links_plan(struct object_links *links, struct gitdir *gitdir,
		       const struct preserved *preserved);

/* Copies the new packs into the layer. */
int object_links_write_packs(const struct object_links *links, struct layer *layer);

/* Whether the real objects exceed a limit, so that the layer does not protect all of them. */
bool object_links_are_incomplete(const struct gitdir *gitdir);
