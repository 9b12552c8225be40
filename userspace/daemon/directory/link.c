// SPDX-License-Identifier: GPL-2.0
/*
 * The handshake, encryption and replay window of a link.
 *
 * A session is a pair of random tokens, one from each end. A datagram has the
 * sender's token and a counter, which together form the nonce, and it echoes
 * the receiver's token.
 *
 * Only a datagram that echoes @link->next_token starts a session, and that
 * token is then regenerated. So a replayed datagram cannot start a session,
 * even after either end restarts, and no clock or persistent state is needed. A
 * LINK_HELLO may be a replay, so it changes no session state. Both addresses
 * are authenticated as associated data, so a datagram cannot be reflected or
 * redirected to a third gateway.
 */
#include <sodium.h>

#include "link.h"

/* The version and the nonce are not encrypted. */
static constexpr size_t CLEARTEXT_LEN =
	1 + crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
static constexpr size_t ASSOCIATED_DATA_LEN = 1 + 2 * RINGLB_ENDPOINT_LEN;
static constexpr u64 REPLAY_WINDOW_BITS = 64;

struct link_header {
	u8 version;
	struct link_token token;
	u64 counter;
	enum link_message_type type; /* the first encrypted field */
	struct link_token echoed_token;
};

static void transfer_header(struct codec *codec, struct link_header *header)
{
	codec_transfer_field(codec, header->version);
	codec_transfer_bytes(codec, &header->token, sizeof(header->token));
	codec_transfer_field(codec, header->counter);
	codec_transfer_field(codec, header->type);
	codec_transfer_bytes(codec, &header->echoed_token,
			     sizeof(header->echoed_token));
}

static void fill_associated_data(u8 data[ASSOCIATED_DATA_LEN],
				 const struct ringlb_endpoint *from,
				 const struct ringlb_endpoint *to)
{
	data[0] = LINK_VERSION;
	memcpy(data + 1, from, RINGLB_ENDPOINT_LEN);
	memcpy(data + 1 + RINGLB_ENDPOINT_LEN, to, RINGLB_ENDPOINT_LEN);
}

static bool token_equal(const struct link_token *a, const struct link_token *b)
{
	return !sodium_memcmp(a, b, sizeof(*a));
}

void link_init(struct link *link, const struct ringlb_endpoint *address)
{
	*link = (struct link){ .address = *address };
	randombytes_buf(&link->next_token, sizeof(link->next_token));
}

size_t link_seal(struct link *link, const struct link_identity *self,
		 enum link_message_type type, const u8 *payload, size_t len,
		 u8 datagram[LINK_MAX_DATAGRAM])
{
	struct codec codec = codec_make_writer(datagram, LINK_MAX_DATAGRAM);
	struct link_header header = {
		.version = LINK_VERSION,
		.token = type == LINK_DATA ? link->local_token :
					     link->next_token,
		.counter = ++link->tx_counter,
		.type = type,
	};
	u8 associated_data[ASSOCIATED_DATA_LEN];
	u8 *plaintext = datagram + CLEARTEXT_LEN;

	if (type != LINK_HELLO)
		header.echoed_token = type == LINK_DATA ? link->peer_token :
							  link->hello_token;
	transfer_header(&codec, &header);
	memcpy(codec.position, payload, len);

	fill_associated_data(associated_data, &self->address, &link->address);
	crypto_aead_xchacha20poly1305_ietf_encrypt(
		plaintext, nullptr, plaintext, codec.position + len - plaintext,
		associated_data, sizeof(associated_data), nullptr, datagram + 1,
		self->keys.key[0]);
	return len + LINK_OVERHEAD;
}

static bool decrypt_datagram(const struct link *link,
			     const struct link_identity *self, u8 *datagram,
			     size_t len)
{
	u8 associated_data[ASSOCIATED_DATA_LEN], ciphertext[LINK_MAX_DATAGRAM];
	u8 *plaintext = datagram + CLEARTEXT_LEN;

	/*
	 * A failed attempt zeroes its output, so the next key needs this copy.
	 */
	len -= CLEARTEXT_LEN;
	memcpy(ciphertext, plaintext, len);
	fill_associated_data(associated_data, &link->address, &self->address);

	for (u32 i = 0; i < self->keys.count; i++)
		if (!crypto_aead_xchacha20poly1305_ietf_decrypt(
			    plaintext, nullptr, nullptr, ciphertext, len,
			    associated_data, sizeof(associated_data),
			    datagram + 1, self->keys.key[i]))
			return true;
	return false;
}

static enum link_result start_session(struct link *link,
				      const struct link_header *header)
{
	link->up = true;
	link->local_token = link->next_token;
	link->peer_token = header->token;
	link->rx_counter = header->counter;
	link->replay_window = ~0ULL;
	randombytes_buf(&link->next_token, sizeof(link->next_token));
	return LINK_SESSION_STARTED;
}

static enum link_result update_replay_window(struct link *link, u64 counter)
{
	u64 gap;

	if (counter > link->rx_counter) {
		gap = counter - link->rx_counter;
		link->replay_window = (gap < REPLAY_WINDOW_BITS ?
					       link->replay_window << gap :
					       0) |
				      1;
		link->rx_counter = counter;
		return LINK_IN_ORDER;
	}
	gap = link->rx_counter - counter;
	if (gap >= REPLAY_WINDOW_BITS || link->replay_window >> gap & 1)
		return LINK_REPLAYED;
	link->replay_window |= 1ULL << gap;
	return LINK_REORDERED;
}

enum link_result link_open(struct link *link, const struct link_identity *self,
			   u8 *datagram, size_t len, struct codec *payload)
{
	struct link_header header = {};

	if (len < LINK_OVERHEAD || len > LINK_MAX_DATAGRAM)
		return LINK_AUTH_FAILED;
	if (datagram[0] != LINK_VERSION)
		return LINK_BAD_VERSION;
	if (!decrypt_datagram(link, self, datagram, len))
		return LINK_AUTH_FAILED;

	*payload = codec_make_reader(datagram, len);
	transfer_header(payload, &header);
	payload->end = payload->position + len - LINK_OVERHEAD;

	if (header.type == LINK_HELLO) {
		link->hello_token = header.token;
		return LINK_HELLO_RECEIVED;
	}
	if (token_equal(&header.echoed_token, &link->next_token) &&
	    (header.type == LINK_DATA || !link->up))
		return start_session(link, &header);
	if (header.type == LINK_DATA && link->up &&
	    token_equal(&header.echoed_token, &link->local_token) &&
	    token_equal(&header.token, &link->peer_token))
		return update_replay_window(link, header.counter);
	return LINK_REPLAYED;
}
