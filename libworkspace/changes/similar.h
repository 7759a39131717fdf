#pragma once

#include "base/scoped.h"

/* Finds, among many texts, the one most like another, in time that does not grow with them. */
struct similar;

/* Larger files are not worth comparing. */
#define SIMILAR_FILE_MAX ((int64_t)1024 * 1024)

struct similar *similar_new(void);
void similar_free(struct similar *similar);
DEFINE_SCOPED(similar, similar_free)

void similar_add(struct similar *similar, GBytes *text, void *owner);

/* The owner of a text that shares half its lines with this one, or NULL. Each goes once. */
void *similar_take(struct similar *similar, GBytes *text);
