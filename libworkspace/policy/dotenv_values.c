/* Tells ordinary settings from all that may be a secret. Start reading at dotenv_mask_value(). */

#include "policy/dotenv.h"

#include "policy/credentials.h"
#include "policy/placeholder.h"

#define LETTERS G_CSET_a_2_z G_CSET_A_2_Z
#define ALPHANUMERIC LETTERS G_CSET_DIGITS
#define WORD_MAX 16
#define SETTING_MAX 200

/* Each list is of lower-case words, with a space on both sides of each. */

/* Anywhere in a name. */
static const char secret_parts[] =
	" key secret token pass pwd auth cred priv salt pepper seed cert sign hash crypt session "
	"cookie licen hook nonce jwt bearer mnemonic phrase login recovery ";

static const char secret_words[] = " pw pin pat otp totp psk sk code iv sid dsn cvv ssn hmac ";

/* The last word of a name that only describes a secret, as in TOKEN_TTL. */
static const char describing_words[] =
	" ttl timeout expiry expires expiration in lifetime age length rounds algorithm alg "
	"enabled driver provider host port domain issuer audience url uri endpoint file path "
	"dir seconds minutes hours days ms tokens ";

/* The last word of a name whose value is commonly some words. */
static const char setting_words[] =
	" env environment stage mode level name title description greeting message label host "
	"hostname hosts server domain domains origin origins address addr bind port region zone "
	"timezone tz locale lang language country currency charset encoding collation format "
	"driver adapter dialect engine backend provider connection client mailer channel store "
	"disk queue topic cache database db schema table index bucket namespace project service "
	"prefix suffix user username email from sender model version tag image branch theme color "
	"type scheme protocol sslmode ssl tls method strategy platform target profile module "
	"debug log logging flags features dir directory folder path root home file url uri "
	"endpoint base size limit timeout interval ttl issuer audience algorithm alg app ";

/* Values that are no secret under any name. */
static const char switches[] = " true false yes no on off null none 0 1 ";

static const char usual_values[] =
	" development dev production prod staging test testing local localhost debug info warn "
	"warning error trace verbose auto default always never enabled disabled require prefer "
	"disable json text utf8 utf-8 utc en http https public * 127.0.0.1 0.0.0.0 ";

static const char usual_words[] = " utf8mb4 sqlite3 hs256 hs512 rs256 es256 sha256 base64 ";

static bool is_listed(const char *list, const char *word, size_t length)
{
	g_autofree char *lower = g_ascii_strdown(word, (gssize)length);
	g_autofree char *spaced = g_strconcat(" ", lower, " ", NULL);

	return length && !strchr(lower, ' ') && strstr(list, spaced);
}

static bool consists_of(const char *text, const char *characters)
{
	return !text[strspn(text, characters)];
}

/* Whether letters are in lower case, upper case or camel case, as random ones seldom are. */
static bool has_plain_case(const char *word, size_t letters)
{
	if (strspn(word, G_CSET_A_2_Z) >= letters)
		return letters <= WORD_MAX;
	for (size_t at = 0; at < letters;) {
		size_t upper = g_ascii_isupper(word[at]);
		size_t lower = strspn(word + at + upper, G_CSET_a_2_z);

		if (lower > WORD_MAX || lower < upper + (at > 0))
			return false;
		at += upper + lower;
	}
	return true;
}

/* A word, a number, or a short name such as s3. If numbered, also one such as web01. */
static bool is_word(const char *word, size_t length, bool numbered)
{
	size_t letters = strspn(word, LETTERS), digits = strspn(word + letters, G_CSET_DIGITS);

	if (length <= 3 || is_listed(usual_words, word, length))
		return true;
	if (letters + digits < length)
		return numbered && length == 4;
	if (!letters)
		return digits <= (numbered ? 8 : 4);
	return has_plain_case(word, letters) && digits <= (numbered ? 2 : 0);
}

static bool is_words(const char *text, const char *separators, bool numbered)
{
	if (strlen(text) > SETTING_MAX)
		return false;
	while (*(text += strspn(text, separators))) {
		size_t length = strspn(text, ALPHANUMERIC);

		if (!length || !is_word(text, length, numbered))
			return false;
		text += length;
	}
	return true;
}

bool dotenv_is_plain_name(const char *text)
{
	if (strchr(text, '_') && consists_of(text, G_CSET_A_2_Z G_CSET_DIGITS "_"))
		return true;
	/* Such as baseURL. */
	if (strspn(text, G_CSET_a_2_z) >= 2 && strlen(text) <= WORD_MAX &&
	    consists_of(text, LETTERS))
		return true;
	return is_words(text, "_.- ", true);
}

/* The letters up to the next word, also in camel case. */
static size_t word_length(const char *text)
{
	size_t upper = strspn(text, G_CSET_A_2_Z);

	return upper + strspn(text + upper, G_CSET_a_2_z);
}

static bool mentions_secret(const char *text)
{
	g_autofree char *lower = g_ascii_strdown(text, -1);

	for (const char *part = secret_parts + 1; *part; part = strchr(part, ' ') + 1)
		if (memmem(lower, strlen(lower), part, strcspn(part, " ")))
			return true;
	for (const char *at = text; *at; at += MAX(word_length(at), 1))
		if (is_listed(secret_words, at, word_length(at)))
			return true;
	return false;
}

static bool ends_in_one_of(const char *name, const char *list)
{
	const char *end = name + strlen(name);

	while (end > name && !g_ascii_isalpha(end[-1]))
		end--;

	const char *start = end;
	while (start > name && g_ascii_isalpha(start[-1]) &&
	       !(g_ascii_isupper(*start) && g_ascii_islower(start[-1])))
		start--;
	return is_listed(list, start, end - start);
}

bool dotenv_name_is_secret(const char *name)
{
	return mentions_secret(name) && !ends_in_one_of(name, describing_words);
}

bool dotenv_is_plain_comment(const char *text)
{
	g_autofree char *words = g_strdup(text + strspn(text, " \t#=*-"));
	size_t length = strlen(words);

	while (length && strchr(" #=*-", words[length - 1]))
		words[--length] = '\0';
	return !*words || (g_ascii_isupper(*words) && is_words(words, " ,.'()-", false) &&
			   !strpbrk(words, G_CSET_DIGITS) && !mentions_secret(words));
}

/* Whether text is just ${NAME}. */
static bool is_reference(const char *text)
{
	return g_str_has_prefix(text, "${") &&
	       strcmp(text + 2 + strspn(text + 2, G_CSET_A_2_Z G_CSET_DIGITS "_"), "}") == 0;
}

/* Such as 3000, 0.5, 30s or 512MB. A longer one could be a code. */
static bool is_quantity(const char *text)
{
	text += *text == '-';

	size_t length = strspn(text, G_CSET_DIGITS ".");
	bool is_round = length <= 10 && strspn(text + MIN(length, 3), "0") + 3 >= length;

	return length && (length <= 5 || is_round) && strlen(text + length) <= 2 &&
	       consists_of(text + length, LETTERS "%");
}

/* In HOST:PORT up to five digits follow the colon; in USER:PASSWORD anything may. */
static bool has_colon_before_word(const char *text)
{
	for (; (text = strchr(text, ':')); text++)
		if (!text[1] || !strchr(G_CSET_DIGITS "/.*", text[1]) ||
		    strspn(text + 1, G_CSET_DIGITS) > 5)
			return true;
	return false;
}

/* Such as USER:PASSWORD, or Oracle's USER/PASSWORD@HOST. */
static bool may_be_login(const char *name, const char *value)
{
	return has_colon_before_word(value) || strchr(strchrnul(value, '/'), '@') ||
	       (strchr(value, ':') && ends_in_one_of(name, " user username "));
}

static bool is_ordinary(const char *name, const char *value)
{
	size_t length = strlen(value);

	if (!length || is_listed(switches, value, length) || is_reference(value))
		return true;
	if (dotenv_name_is_secret(name) || length > SETTING_MAX || value_holds_credential(value))
		return false;
	if (is_quantity(value) || is_listed(usual_values, value, length))
		return true;
	if (*value == '/' || g_str_has_prefix(value, "./") || g_str_has_prefix(value, "~/"))
		return is_words(value, "/._-~", false);
	return ends_in_one_of(name, setting_words) && !may_be_login(name, value) &&
	       is_words(value, " _.,/:@*${}-", !mentions_secret(name));
}

/* Each part of a URL is shown or masked by itself, so that the URL still parses. */
struct masked_url {
	GString *out;
	const char *filler;
	bool is_secret; /* its name speaks of one, so its path may be it */
};

static void append_part(const struct masked_url *url, const char *part, bool is_shown)
{
	g_string_append(url->out, is_shown || !*part ? part : url->filler);
}

/* A token can stand in for the user's name, also before a password. */
static void append_login(const struct masked_url *url, const char *login)
{
	g_auto(GStrv) parts = g_strsplit(login, ":", 2);
	const char *user = parts[0] ?: "", *password = parts[0] ? parts[1] : NULL;
	bool takes_token = g_str_has_prefix(url->out->str, "http") || url->is_secret;

	append_part(url, user,
		    is_reference(user) || (!takes_token && password && *password &&
					   is_words(user, "_.-", false)));
	if (password) {
		g_string_append_c(url->out, ':');
		append_part(url, password, is_reference(password));
	}
	g_string_append_c(url->out, '@');
}

static void append_query(const struct masked_url *url, const char *query)
{
	g_auto(GStrv) pairs = g_strsplit(query, "&", 0);

	for (char **pair = pairs; *pair; pair++) {
		g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
		bool has_name = parts[0] && parts[1] && is_words(parts[0], "_.-", false);

		g_string_append_c(url->out, pair == pairs ? '?' : '&');
		if (has_name)
			g_string_append_printf(url->out, "%s=", parts[0]);
		append_part(url, has_name ? parts[1] : *pair,
			    has_name && !url->is_secret && is_ordinary(parts[0], parts[1]));
	}
}

/* rest follows "://". A password may hold any character, so the login runs to the last "@". */
static void append_url(const struct masked_url *url, const char *rest)
{
	const char *at = strrchr(rest, '@'), *start = at ? at + 1 : rest;
	const char *slash = start + strcspn(start, "/?"), *question = strchrnul(slash, '?');
	g_autofree char *login = at ? g_strndup(rest, at - rest) : NULL;
	g_autofree char *host = g_strndup(start, slash - start);
	g_autofree char *path = g_strndup(slash, question - slash);

	if (login)
		append_login(url, login);
	/* An "@" after the host may be in the middle of a secret. */
	if (login && strpbrk(login, "?=")) {
		append_part(url, start, false);
		return;
	}
	append_part(url, host,
		    is_words(host, "_.,:[]${}-", true) &&
			    (!has_colon_before_word(host) || strstr(host, ":${")));
	if (*path) {
		g_string_append_c(url->out, '/');
		append_part(url, path + 1, !url->is_secret && is_words(path, "/_.${}-", false));
	}
	if (*question)
		append_query(url, question + 1);
}

/* The length of the scheme and "://" with which text starts, or 0. */
static size_t scheme_length(const char *text)
{
	size_t length = strspn(text, G_CSET_a_2_z G_CSET_DIGITS "+:");

	return length > 1 && length < 32 && g_str_has_prefix(text + length - 1, "://") ? length + 2
										       : 0;
}

/* value is one URL, or several with commas between them. */
static char *mask_urls(const char *name, const char *value)
{
	g_autofree char *filler = placeholder_make(name, "");
	const struct masked_url url = { g_string_new(NULL), filler, mentions_secret(name) };
	bool has_login = strchr(value, '@');

	while (*value) {
		const char *rest = value + scheme_length(value), *end = rest;

		while (*end && (has_login || *end != ',' || !scheme_length(end + 1)))
			end++;

		g_autofree char *one = g_strndup(rest, end - rest);

		g_string_append_len(url.out, value, rest - value);
		append_url(&url, one);
		g_string_append_len(url.out, end, *end == ',');
		value = end + (*end == ',');
	}
	return g_string_free(url.out, false);
}

char *dotenv_mask_value(const char *name, const char *value)
{
	if (scheme_length(value) && (!dotenv_name_is_secret(name) || ends_in_one_of(name, " dsn ")))
		return mask_urls(name, value);
	return is_ordinary(name, value) ? g_strdup(value) : placeholder_make(name, value);
}
