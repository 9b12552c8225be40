/* SPDX-License-Identifier: GPL-2.0 */
/* Authenticated, encrypted datagrams to one peer, with replay protection. */
#ifndef _RINGLBD_DIRECTORY_LINK_H
#define _RINGLBD_DIRECTORY_LINK_H

#include <ringlb/ring.h>
#include <sodium/crypto_aead_xchacha20poly1305.h>

#include "codec.h"

static constexpr u8 LINK_VERSION = 1;
static constexpr size_t LINK_KEY_LEN =
	crypto_aead_xchacha20poly1305_ietf_KEYBYTES;
static constexpr u32 LINK_MAX_KEYS = 2;
static constexpr size_t LINK_TOKEN_LEN = 16;
/* The UDP payload that fits IPv6's minimum MTU. */
static constexpr size_t LINK_MAX_DATAGRAM = 1232;
/* Version, token and counter; type and echoed token; authentication tag. */
static constexpr size_t LINK_OVERHEAD =
	25 + 17 + crypto_aead_xchacha20poly1305_ietf_ABYTES;
static constexpr size_t LINK_MAX_PAYLOAD = LINK_MAX_DATAGRAM - LINK_OVERHEAD;

/* @key[0] encrypts and any key decrypts, which allows rotation without loss. */
struct link_keys {
	u8 key[LINK_MAX_KEYS][LINK_KEY_LEN];
	u32 count;
};

/* The local end, which all links of a gateway share. */
struct link_identity {
	struct ringlb_endpoint address;
	struct link_keys keys;
};

struct link_token {
	u8 bytes[LINK_TOKEN_LEN];
};

struct link {
	struct ringlb_endpoint address; /* of the peer */
	bool up; /* a session is established */
	struct link_token local_token, peer_token; /* valid while @up */
	struct link_token next_token; /* @local_token of the next session */
	struct link_token hello_token; /* from the peer's last LINK_HELLO */
	u64 tx_counter;
	u64 rx_counter; /* the highest counter received */
	u64 replay_window; /* bit n: @rx_counter - n has been received */
};

enum link_message_type : u8 {
	LINK_TYPE_UNSET, /* never sent */
	LINK_HELLO,
	LINK_HELLO_ACK,
	LINK_DATA,
};

enum link_result : u8 {
	LINK_BAD_VERSION,
	LINK_AUTH_FAILED,
	LINK_REPLAYED, /* a duplicate, or from an earlier session */
	LINK_HELLO_RECEIVED, /* send LINK_HELLO_ACK, and ignore the payload */
	/* The remaining results have a valid payload. */
	LINK_SESSION_STARTED,
	LINK_IN_ORDER,
	LINK_REORDERED, /* a datagram with a higher counter arrived earlier */
};

void link_init(struct link *link, const struct ringlb_endpoint *address);

/* Encrypts @payload into @datagram, and returns the datagram's length. */
size_t link_seal(struct link *link, const struct link_identity *self,
		 enum link_message_type type, const u8 *payload, size_t len,
		 u8 datagram[LINK_MAX_DATAGRAM]);
/* Decrypts @datagram in place, and sets @payload to read from it. */
[[nodiscard]] enum link_result link_open(struct link *link,
					 const struct link_identity *self,
					 u8 *datagram, size_t len,
					 struct codec *payload);

#endif /* _RINGLBD_DIRECTORY_LINK_H */
