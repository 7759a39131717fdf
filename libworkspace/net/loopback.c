#include "net/loopback.h"

#include "base/io.h"

#include <netinet/tcp.h>

#define TABLE_BYTES_MAX (1 << 20)

static int connect_address(struct channel *channel, union address address, int port)
{
	scoped_fd fd = channel_open(channel, address.any.sa_family);

	if (fd < 0)
		return fd;
	address_set_port(&address, port);
	if (connect(fd, &address.any, sizeof(address)) == 0)
		return take_fd(&fd);
	if (errno == ECONNREFUSED && channel)
		g_atomic_int_inc(channel_refusals(channel));
	return -errno;
}

int loopback_connect(struct channel *channel, const struct host *host)
{
	union address address;

	if (address_parse(&address, host->name))
		return connect_address(channel, address, host->port);

	int fd = connect_address(channel, address_loopback(AF_INET, 0), host->port);
	if (fd < 0)
		fd = connect_address(channel, address_loopback(AF_INET6, 0), host->port);
	if (fd >= 0 || !channel)
		return fd;

	/* The server may have chosen another address, such as 127.0.0.2. */
	scoped_fd sockets = channel_open(channel, CHANNEL_SOCKETS);
	g_autoptr(GArray) listening = loopback_listening(sockets);
	for (guint i = 0; fd < 0 && i < listening->len; i++) {
		address = g_array_index(listening, union address, i);
		if (address_port(&address) == host->port)
			fd = connect_address(channel, address, host->port);
	}
	return fd < 0 ? -ECONNREFUSED : fd;
}

static char **read_lines(int fd)
{
	g_autoptr(GBytes) text = NULL;

	if (fd < 0 || lseek(fd, 0, SEEK_SET) < 0 || read_to_end(fd, TABLE_BYTES_MAX, &text) < 0)
		return g_new0(char *, 1);
	return g_strsplit(g_bytes_get_data(text, NULL) ?: "", "\n", -1);
}

/* Parses ADDRESS:PORT of /proc/net/tcp, where an address is one or four native words in hex. */
static bool parse_endpoint(union address *address, const char *text)
{
	int family = strcspn(text, ":") == 8 ? AF_INET : AF_INET6;
	size_t count = family == AF_INET ? 1 : 4;
	uint32_t *words =
		family == AF_INET ? &address->v4.sin_addr.s_addr : address->v6.sin6_addr.s6_addr32;

	if (strcspn(text, ":") != count * 8 || !text[count * 8])
		return false;
	*address = address_loopback(family, (int)strtol(text + count * 8 + 1, NULL, 16));
	for (size_t i = 0; i < count; i++) {
		g_autofree char *word = g_strndup(text + i * 8, 8);

		words[i] = strtoul(word, NULL, 16);
	}
	return true;
}

GArray *loopback_listening(int file)
{
	GArray *addresses = g_array_new(FALSE, FALSE, sizeof(union address));
	g_auto(GStrv) lines = read_lines(file);

	for (char **line = lines; *line; line++) {
		/* The number of the row, the local and the remote end, and the state. */
		g_auto(GStrv) fields = g_strsplit(g_strchug(*line), " ", 5);
		union address address;

		if (g_strv_length(fields) == 5 && strtol(fields[3], NULL, 16) == TCP_LISTEN &&
		    parse_endpoint(&address, fields[1]))
			g_array_append_val(addresses, address);
	}
	return addresses;
}

/* In /proc/net/snmp, each protocol has a line of names and then a line of values. */
static int64_t counter(char **lines, const char *protocol, const char *name)
{
	while (*lines && !g_str_has_prefix(*lines, protocol))
		lines++;
	if (!lines[0] || !lines[1])
		return 0;

	g_auto(GStrv) names = g_strsplit(lines[0], " ", -1);
	g_auto(GStrv) values = g_strsplit(lines[1], " ", -1);
	for (int i = 0; names[i] && values[i]; i++)
		if (!strcmp(names[i], name))
			return g_ascii_strtoll(values[i], NULL, 10);
	return 0;
}

struct net_failures loopback_failures(struct channel *channel, int last_state)
{
	g_auto(GStrv) lines = read_lines(last_state);
	int own = g_atomic_int_get(channel_refusals(channel));

	/* A query to a name server on loopback, such as systemd's, finds no UDP port. */
	return (struct net_failures){
		.refused = counter(lines, "Tcp:", "AttemptFails") > own,
		.unrouted = counter(lines, "Ip:", "OutNoRoutes") > 0,
		.unanswered = counter(lines, "Udp:", "NoPorts") > 0,
	};
}
