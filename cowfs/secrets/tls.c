/* The run's certificate authority, and both handshakes of a connection. */

#include "secrets.h"

#include "net/address.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <pthread.h>

#define DAY_SECONDS (24L * 60 * 60)
#define VALID_DAYS 365
#define ONLY_HTTP_1 "\x08http/1.1"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL, SSL_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_EXTENSION, X509_EXTENSION_free)

/* All are set before the first connection, except that onward is made for it. */
static EVP_PKEY *host_key;
static GHashTable *certificates; /* by host name */
static SSL_CTX *inward, *onward;
static char *const *trusted_paths;

static bool is_address(const char *name)
{
	union address address;

	return address_parse(&address, name);
}

/* Without an issuer, it signs itself. extensions has pairs of a name and a value, and then NULL. */
static X509 *make_certificate(EVP_PKEY *key, X509 *issuer, EVP_PKEY *issuer_key,
			      const char *const *extensions)
{
	g_autoptr(X509) made = X509_new();
	guint32 serial = g_random_int() | 1;
	g_autofree char *label = g_strdup_printf("cowfs %s %08x", issuer ? "host" : "run", serial);
	X509V3_CTX context = { 0 };
	bool ok = made && X509_set_version(made, X509_VERSION_3) &&
		  ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial) &&
		  X509_gmtime_adj(X509_getm_notBefore(made), -DAY_SECONDS) &&
		  X509_gmtime_adj(X509_getm_notAfter(made), VALID_DAYS * DAY_SECONDS) &&
		  X509_set_pubkey(made, key) &&
		  X509_NAME_add_entry_by_txt(X509_get_subject_name(made), issuer ? "O" : "CN",
					     MBSTRING_ASC, (unsigned char *)label, -1, -1, 0) &&
		  X509_set_issuer_name(made, X509_get_subject_name(issuer ?: made));

	X509V3_set_ctx(&context, issuer ?: made, made, NULL, NULL, 0);
	for (; ok && *extensions; extensions += 2) {
		g_autoptr(X509_EXTENSION) extension =
			X509V3_EXT_nconf(NULL, &context, extensions[0], extensions[1]);

		ok = extension && X509_add_ext(made, extension, -1);
	}
	return ok && X509_sign(made, issuer_key, EVP_sha256()) ? g_steal_pointer(&made) : NULL;
}

/* A kind of name that is not listed at all would be unconstrained. */
static char *name_constraints(const GArray *rules)
{
	GString *text = g_string_new("critical,permitted;DNS:invalid");
	bool has_address = false;

	for (guint i = 0; i < rules->len; i++) {
		const char *name = g_array_index(rules, struct swap_rule, i).host.name;

		has_address |= is_address(name);
		if (!is_address(name))
			g_string_append_printf(text, ",permitted;DNS:%s", name);
		else
			g_string_append_printf(text, ",permitted;IP:%s/%s", name,
					       strchr(name, ':')
						       ? "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"
						       : "255.255.255.255");
	}
	if (!has_address)
		g_string_append(text, ",excluded;IP:0.0.0.0/0.0.0.0,excluded;IP:::/::");
	return g_string_free(text, FALSE);
}

static bool certify_host(const char *name, X509 *authority, EVP_PKEY *key)
{
	g_autofree char *names = g_strconcat(is_address(name) ? "IP:" : "DNS:", name, NULL);
	const char *extensions[] = {
		"basicConstraints",
		"critical,CA:FALSE",
		"keyUsage",
		"critical,digitalSignature",
		"extendedKeyUsage",
		"serverAuth",
		"subjectKeyIdentifier",
		"hash",
		"authorityKeyIdentifier",
		"keyid",
		"subjectAltName",
		names,
		NULL,
	};

	if (!g_hash_table_contains(certificates, name))
		g_hash_table_insert(certificates, (char *)name,
				    make_certificate(host_key, authority, key, extensions));
	return g_hash_table_lookup(certificates, name);
}

static SSL_CTX *context_new(const SSL_METHOD *method)
{
	SSL_CTX *context = SSL_CTX_new(method);

	if (!context)
		return NULL;
	SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE);
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_set_read_ahead(context, 1);
	return context;
}

static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *length,
			   const unsigned char *offered, unsigned size, void *context)
{
	(void)ssl;
	(void)context;
	return SSL_select_next_proto((unsigned char **)chosen, length,
				     (const unsigned char *)ONLY_HTTP_1, strlen(ONLY_HTTP_1),
				     offered, size) == OPENSSL_NPN_NEGOTIATED
		       ? SSL_TLSEXT_ERR_OK
		       : SSL_TLSEXT_ERR_ALERT_FATAL;
}

char *tls_start(const GArray *rules, char *const *trusted)
{
	EVP_PKEY *key = EVP_EC_gen("P-256");
	g_autofree char *constraints = name_constraints(rules);
	const char *extensions[] = {
		"basicConstraints",
		"critical,CA:TRUE,pathlen:0",
		"keyUsage",
		"critical,keyCertSign",
		"subjectKeyIdentifier",
		"hash",
		"nameConstraints",
		constraints,
		NULL,
	};
	g_autoptr(X509) authority = key ? make_certificate(key, NULL, key, extensions) : NULL;
	g_autoptr(BIO) pem = BIO_new(BIO_s_mem());
	char *text;

	trusted_paths = trusted;
	host_key = EVP_EC_gen("P-256");
	certificates = g_hash_table_new(g_str_hash, g_str_equal);
	inward = context_new(TLS_server_method());

	bool ok = authority && host_key && inward && PEM_write_bio_X509(pem, authority);

	for (guint i = 0; ok && i < rules->len; i++)
		ok = certify_host(g_array_index(rules, struct swap_rule, i).host.name, authority,
				  key);
	EVP_PKEY_free(key);
	if (!ok)
		return NULL;
	SSL_CTX_set_alpn_select_cb(inward, choose_protocol, NULL);

	long size = BIO_get_mem_data(pem, &text);
	return g_strndup(text, size);
}

SSL *tls_accept(int fd, const struct host *host, const GString *early)
{
	g_autoptr(SSL) ssl = SSL_new(inward);

	if (!ssl || !SSL_use_certificate(ssl, g_hash_table_lookup(certificates, host->name)) ||
	    !SSL_use_PrivateKey(ssl, host_key) || !SSL_set_wfd(ssl, fd))
		return NULL;
	if (early->len) {
		BIO *start = BIO_new_mem_buf(early->str, (int)early->len);

		BIO_set_mem_eof_return(start, -1);
		SSL_set0_rbio(ssl, start);
		if (SSL_get_error(ssl, SSL_accept(ssl)) != SSL_ERROR_WANT_READ)
			return NULL;
	}
	return SSL_set_rfd(ssl, fd) && SSL_accept(ssl) == 1 ? g_steal_pointer(&ssl) : NULL;
}

static void trust_path(const char *path)
{
	if (path && *path && !SSL_CTX_load_verify_file(onward, path))
		SSL_CTX_load_verify_dir(onward, path);
}

/* Reading a bundle is slow, so it waits for the first connection. */
static void make_onward(void)
{
	if (!(onward = context_new(TLS_client_method())))
		return;
	SSL_CTX_set_verify(onward, SSL_VERIFY_PEER, NULL);
	SSL_CTX_set_alpn_protos(onward, (const unsigned char *)ONLY_HTTP_1, strlen(ONLY_HTTP_1));

	/* As in curl, a trusted certificate need not be a root. The defaults obey SSL_CERT_FILE. */
	X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(onward), X509_V_FLAG_PARTIAL_CHAIN);
	SSL_CTX_set_default_verify_paths(onward);
	trust_path(getenv("CURL_CA_BUNDLE"));
	for (char *const *path = trusted_paths; *path; path++)
		if (g_strcmp0(*path, getenv("SSL_CERT_FILE")))
			trust_path(*path);
	ERR_clear_error();
}

static bool expect_host(SSL *ssl, const char *name)
{
	if (is_address(name))
		return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), name);
	SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	return SSL_set1_host(ssl, name) && SSL_set_tlsext_host_name(ssl, (char *)name);
}

int tls_connect(SSL **out, int fd, const struct host *host, struct ws_error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_onward);

	g_autoptr(SSL) ssl = SSL_new(onward);

	if (ssl && SSL_set_fd(ssl, fd) && expect_host(ssl, host->name) && SSL_connect(ssl) == 1) {
		*out = g_steal_pointer(&ssl);
		return 0;
	}

	long result = ssl ? SSL_get_verify_result(ssl) : X509_V_OK;

	if (result != X509_V_OK)
		return ws_refuse(err, EPROTO, "cannot verify %s, so it gets no request: %s",
				 host->name, X509_verify_cert_error_string(result));
	return ws_refuse(err, EPROTO, "cannot start TLS with %s: %s", host->name,
			 ERR_reason_error_string(ERR_get_error()) ?: "it gave no answer");
}
