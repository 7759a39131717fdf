#include "net/asking.h"

#include "base/scoped.h"
#include "base/thread.h"
#include "session/question.h"

#define OPEN_QUESTIONS_MAX 4

struct asking {
	char *dir;
	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t closed;
	GHashTable *open;    /* from a name and remark to the number of its question */
	GHashTable *answers; /* from the same to ANSWER_YES or ANSWER_NO */
	unsigned count;      /* of all questions so far */
};

struct asking *asking_new(const char *dir)
{
	struct asking *asking = g_new0(struct asking, 1);

	asking->dir = g_strdup(dir);
	pthread_mutex_init(&asking->lock, NULL);
	pthread_cond_init(&asking->closed, NULL);
	asking->open = owning_table(NULL);
	asking->answers = owning_table(NULL);
	return asking;
}

void asking_free(struct asking *asking)
{
	g_free(asking->dir);
	pthread_mutex_destroy(&asking->lock);
	pthread_cond_destroy(&asking->closed);
	g_hash_table_unref(asking->open);
	g_hash_table_unref(asking->answers);
	g_free(asking);
}

/* Returns true if the caller is to ask. Otherwise it has waited for any question about name. */
static bool open_question(struct asking *asking, const char *name)
{
	HOLDING(&asking->lock);
	const void *number = g_hash_table_lookup(asking->open, name);

	while (number && g_hash_table_lookup(asking->open, name) == number)
		pthread_cond_wait(&asking->closed, &asking->lock);
	if (number || g_hash_table_contains(asking->answers, name) ||
	    g_hash_table_size(asking->open) >= OPEN_QUESTIONS_MAX)
		return false;
	g_hash_table_insert(asking->open, g_strdup(name), GUINT_TO_POINTER(++asking->count));
	return true;
}

static void close_question(struct asking *asking, const char *name, enum answer answer)
{
	HOLDING(&asking->lock);

	if (answer == ANSWER_YES || answer == ANSWER_NO)
		g_hash_table_insert(asking->answers, g_strdup(name), GINT_TO_POINTER(answer));
	g_hash_table_remove(asking->open, name);
	pthread_cond_broadcast(&asking->closed);
}

bool asking_allows(struct asking *asking, const char *name, const char *remark)
{
	g_autofree char *key = g_strconcat(name, " ", remark, NULL);

	if (open_question(asking, key))
		close_question(asking, key, question_ask(asking->dir, QUESTION_HOST, name, remark));

	HOLDING(&asking->lock);
	return GPOINTER_TO_INT(g_hash_table_lookup(asking->answers, key)) == ANSWER_YES;
}
