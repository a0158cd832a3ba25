#include "key.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "base/os/io.h"
#include "base/os/lines.h"
#include "base/text.h"

/* Whoever guesses one original, such as libc's path, can try short keys until one fits. */
#define MIN_KEY_LENGTH 16

static void sha256(u8 *digest, struct span first, struct span second)
{
	SHA2_CTX context;

	SHA256Init(&context);
	SHA256Update(&context, first.data, first.size);
	SHA256Update(&context, second.data, second.size);
	SHA256Final(digest, &context);
}

/* Only 64 bits of the digest are used, which rules out length extension without an HMAC. */
u64 keyed_hash(const struct hash_key *key, enum hash_domain domain, u64 number, struct span bytes)
{
	u8 head[sizeof(key->bytes) + 1 + sizeof(u64)], digest[SHA256_DIGEST_LENGTH];

	memcpy(head, key->bytes, sizeof(key->bytes));
	head[sizeof(key->bytes)] = domain;
	store_u64(head + sizeof(key->bytes) + 1, number, HOST_IS_BIG_ENDIAN);
	sha256(digest, (struct span){ head, sizeof(head) }, bytes);
	return load_u64(digest, HOST_IS_BIG_ENDIAN);
}

must_check static struct error *randomize(struct hash_key *key)
{
	return getentropy(key->bytes, sizeof(key->bytes)) ? error_errno("cannot make a key") : NULL;
}

must_check static struct error *create_key_file(const char *path)
{
	auto_buffer struct buffer text = { 0 };
	auto_close int fd = -1;
	struct hash_key key;
	struct error *err = randomize(&key);

	if (err)
		return err;
	for (size_t i = 0; i < sizeof(key.bytes); i++)
		buffer_printf(&text, "%02x", key.bytes[i]);
	buffer_printf(&text, "\n");
	if ((fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0)
		return errno == EEXIST ? NULL : error_errno("cannot create %s", path);
	if (!write_all(fd, text.data, text.size) || fsync(fd)) {
		err = error_errno("cannot write %s", path);
		unlink(path);
		return err;
	}
	diag_notice("made a new key in %s; keep it to yourself", path);
	return NULL;
}

static void set_from_text(struct hash_key *key, char *text)
{
	if (!text[strspn(text, "0123456789abcdefABCDEF")])
		for (char *digit = text; *digit; digit++)
			*digit = (char)tolower(*digit);
	sha256(key->bytes, (struct span){ (const u8 *)text, strlen(text) }, (struct span){ 0 });
}

/* Returns what is wrong with the file, or NULL. */
static const char *read_key(struct hash_key *key, struct lines *lines)
{
	bool has_key = false;

	for (char *line; (line = lines_next(lines));) {
		auto_free char *escaped = text_escape(line);

		if (lines->has_nul || strcmp(escaped, line) != 0)
			return "it is not printable ASCII or UTF-8 text";
		if (!*line || *line == '#')
			continue;
		if (has_key)
			return "it has more than one line; start any other line with #";
		if (strlen(line) < MIN_KEY_LENGTH)
			return "a line is too short for a key, which has at least 16 characters; "
			       "start any other line with #";
		set_from_text(key, line);
		has_key = true;
	}
	if (lines->is_too_long)
		return LINE_IS_TOO_LONG;
	return has_key ? NULL :
			 "it holds no key; name a file that does not exist, to have one made";
}

must_check static struct error *read_key_file(struct hash_key *key, const char *path)
{
	auto_lines struct lines lines = lines_open(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY));
	const char *problem;

	if (!lines.file || fstat(fileno(lines.file), &key->file))
		return error_errno("cannot open %s", path);
	problem = read_key(key, &lines);
	if (ferror(lines.file))
		return error_errno("cannot read %s", path);
	if (problem)
		return error_new(ERROR_USAGE, "--key %s: %s", path, problem);
	if (S_ISREG(key->file.st_mode) && (key->file.st_mode & (S_IRGRP | S_IROTH)))
		diag_notice("others can read the key in %s; chmod 600 stops that", path);
	return NULL;
}

struct error *key_init(struct hash_key *key, const char *path)
{
	struct error *err;

	if (!path)
		return randomize(key);
	if (!strcmp(path, "-"))
		return error_new(ERROR_USAGE, "--key needs a file; for stdin, name /dev/stdin");
	if (access(path, F_OK) && (err = create_key_file(path)))
		return err;
	return read_key_file(key, path);
}
