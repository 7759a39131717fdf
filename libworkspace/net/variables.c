#include "net/variables.h"

#define OWN_HOSTS "localhost,127.0.0.1,::1,0.0.0.0,::"

char **variables_unset_proxy(char **env)
{
	static const char *const names[] = {
		"http_proxy",         "HTTP_PROXY",
		"https_proxy",        "HTTPS_PROXY",
		"all_proxy",          "ALL_PROXY",
		"no_proxy",           "NO_PROXY",
		"npm_config_proxy",   "npm_config_https_proxy",
		"npm_config_noproxy",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		env = g_environ_unsetenv(env, names[i]);
	return env;
}

/*
 * Java takes its proxy from system properties. JAVA_TOOL_OPTIONS would reach every program, but
 * each would announce it. These come after the user's own options, and so replace only a proxy.
 */
static char **add_java_options(char **env, const char *name, int port, const char *more)
{
	const char *own = g_environ_getenv(env, name);
	g_autofree char *options = g_strdup_printf(
		"%s%s-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d -Dhttps.proxyHost=127.0.0.1 "
		"-Dhttps.proxyPort=%d -Dhttp.nonProxyHosts=localhost%s",
		own ?: "", own ? " " : "", port, port, more);

	return g_environ_setenv(env, name, options, TRUE);
}

char **variables_set_proxy(char **env, int port, struct acl *acl)
{
	static const char *const names[] = {
		"http_proxy",
		"HTTP_PROXY",
		"https_proxy",
		"HTTPS_PROXY",
		/* These tools would prefer a proxy from their own settings, or use none. */
		"npm_config_proxy",
		"npm_config_https_proxy",
		"YARN_HTTP_PROXY",
		"YARN_HTTPS_PROXY",
		"CARGO_HTTP_PROXY",
	};
	g_autofree char *url = g_strdup_printf("http://127.0.0.1:%d", port);

	/* Only the proxy can lead to an outer address such as 127.0.0.2. */
	const char *direct = acl_has_second_loopback(acl) ? OWN_HOSTS : OWN_HOSTS ",127.0.0.0/8";

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		env = g_environ_setenv(env, names[i], url, TRUE);
	env = g_environ_setenv(env, "no_proxy", direct, TRUE);
	env = g_environ_setenv(env, "NO_PROXY", direct, TRUE);
	env = add_java_options(env, "GRADLE_OPTS", port, "");

	/* Since 3.9, Maven reads those properties only if asked. Version 4 renamed the switch. */
	env = add_java_options(env, "MAVEN_OPTS", port,
			       " -Daether.connector.http.useSystemProperties=true"
			       " -Daether.transport.apache.useSystemProperties=true");
	return g_environ_setenv(env, "NODE_USE_ENV_PROXY", "1", FALSE);
}
