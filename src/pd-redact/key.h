/* The secret key, and the keyed hash from which every stand-in comes. */
#pragma once

#include <sha2.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/error.h"

struct hash_key {
	u8 bytes[SHA256_DIGEST_LENGTH];
	struct stat file; /* The key's file, or zeros. */
};

/* Reads the key from `path`, which is created if it is missing. NULL gives a random key. */
must_check struct error *key_init(struct hash_key *key, const char *path);

/* Equal inputs have unrelated hashes in different domains. The numbers are part of every hash. */
enum hash_domain {
	DOMAIN_NAME,
	DOMAIN_OBJECT_ID,
	DOMAIN_MAPPING,
	DOMAIN_UNMAPPED,
};

/* The result does not depend on this machine's byte order. */
u64 keyed_hash(const struct hash_key *key, enum hash_domain domain, u64 number, struct span bytes);
