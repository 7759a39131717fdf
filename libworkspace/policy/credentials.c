#include "policy/credentials.h"

#include "base/io.h"
#include "base/real.h"
#include "base/scoped.h"
#include "base/thread.h"
#include "policy/secret_text.h"

#define READ_LIMIT (1 << 20)
#define FINDINGS_MAX 4096

struct credentials {
	pthread_mutex_t lock;
	GHashTable *findings; /* path to struct finding */
};

struct finding {
	struct fingerprint file;
	enum credential kind;
	bool held;
};

static const char *const sample_words[] = {
	"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema",
};

struct credentials *credentials_new(void)
{
	struct credentials *credentials = g_new(struct credentials, 1);

	pthread_mutex_init(&credentials->lock, NULL);
	credentials->findings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return credentials;
}

void credentials_free(struct credentials *credentials)
{
	g_hash_table_unref(credentials->findings);
	pthread_mutex_destroy(&credentials->lock);
	g_free(credentials);
}

/* 1 or 0, or a negative errno. */
static int search(const char *path, size_t limit, enum credential kind)
{
	scoped_fd fd = real_open(path, O_RDONLY | O_NONBLOCK);
	g_autofree char *text = g_malloc(limit + 1);
	ssize_t size = fd < 0 ? fd : read_all(fd, text, limit);

	if (size < 0)
		return (int)size;
	text[size] = '\0';
	return kind == CREDENTIAL_KEY ? text_holds_key(text, size) : text_holds_login(text, size);
}

/* 1 or 0, or -1 if the file has to be read. */
static int recall(struct credentials *credentials, const char *path, const struct file_info *info,
		  enum credential kind)
{
	HOLDING(&credentials->lock);
	const struct finding *finding = g_hash_table_lookup(credentials->findings, path);

	if (!finding || finding->kind != kind || !fingerprint_matches(&finding->file, info))
		return -1;
	return finding->held;
}

static void remember(struct credentials *credentials, const char *path, struct finding finding)
{
	HOLDING(&credentials->lock);

	if (g_hash_table_size(credentials->findings) >= FINDINGS_MAX)
		g_hash_table_remove_all(credentials->findings);
	g_hash_table_insert(credentials->findings, g_strdup(path),
			    g_memdup2(&finding, sizeof(finding)));
}

bool credentials_in(struct credentials *credentials, const char *path, enum credential kind)
{
	struct file_info info;
	int rc = real_stat(path, &info);

	if (rc < 0 || !S_ISREG(info.mode))
		return rc < 0 && !real_is_missing(rc);
	rc = recall(credentials, path, &info, kind);
	if (rc >= 0)
		return rc;

	/* A file that has just changed can change again and keep its times. */
	bool settled = time_now() - info.ctime > 2 * NS_PER_SECOND;

	rc = search(path, MIN(info.size, READ_LIMIT), kind);
	if (rc >= 0 && settled)
		remember(credentials, path, (struct finding){ fingerprint_of(&info), kind, rc });
	return rc != 0;
}

bool name_is_sample(const char *name)
{
	g_auto(GStrv) words = g_strsplit_set(name, ".-_", 0);

	for (char **word = words; *word; word++)
		for (size_t i = 0; i < G_N_ELEMENTS(sample_words); i++)
			if (g_ascii_strcasecmp(*word, sample_words[i]) == 0)
				return true;
	return false;
}
