/* Tells a ZeroMQ context's CURVE servers which clients to admit, by the protocol of RFC 27 (ZAP), on a thread
 * of its own. Without an answerer ZeroMQ admits everyone, so a gate opens before any bind and lasts as long
 * as the context. */
#pragma once

#include "base/error.h"
#include "wire/keys.h"

typedef struct gate gate;

/* Takes over the list's keys. On failure returns NULL and fills `error`. */
gate *gate_open(void *context, key_list clients, error *error);

/* Only after zmq_ctx_term, which ends the thread. Accepts NULL. */
void gate_close(gate *gate);
