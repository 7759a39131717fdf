#pragma once

#include "base/scoped.h"

/*
 * The outer end of the line to a sandbox's init. A socket stays in the network namespace where it
 * was made, so those that init hands over can listen and connect inside. Safe from any thread.
 */
struct channel;

/* Takes over fd. */
struct channel *channel_new(int fd);
struct channel *channel_ref(struct channel *channel);
void channel_unref(struct channel *channel);

/* A new TCP socket: inside, or with a NULL channel outside. -EPIPE if init has gone. */
int channel_socket(struct channel *channel, int family);

/* Tells init that the command can start. */
int channel_release(struct channel *channel);
