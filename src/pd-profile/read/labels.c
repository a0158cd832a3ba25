#include "labels.h"

#include "base/diag.h"
#include "base/text.h"
#include "format/layout/layouts.h"

#define UNKNOWN "[unknown]"

struct known_group {
	/* The facts that the labels depend on. Those that --by does not need are zero. */
	struct known_group_key {
		struct run_set *runs;
		const char *comm;
		pid_t pid, tid;
		u64 cgroup;
		u64 exec_time; /* One more than the start of the process's program, or 0. */
	} key;
	const struct group *group;
	UT_hash_handle hh;
};

struct cgroup_path {
	u64 id;
	const char *path;
	UT_hash_handle hh;
};

void capture_release_labels(struct capture *capture)
{
	HASH_RELEASE(capture->groups, free);
	HASH_RELEASE(capture->cgroups, free);
}

const char *capture_label(const struct capture *capture, enum label_kind kind)
{
	const struct profile_options *options = &capture->profile->options;
	const char *value = kind == LABEL_FILE ?
				    capture->file->path :
				    header_string(&capture->reader.header, FEATURE_HOSTNAME);

	for (size_t i = 0; i < options->nr_by; i++)
		if (options->by[i].kind == kind)
			return intern(capture->profile->strings, value ? value : UNKNOWN);
	return NULL;
}

void capture_note_cgroup(struct capture *capture, const struct record *rec)
{
	struct fields fields;
	struct span path;
	u64 id;

	if (!record_parse(&fields, &capture->reader.header, rec))
		return;
	id = fields_number(&fields, "id");
	path = fields_get(&fields, "path")->bytes;
	HASH_FINDNEW(capture->cgroups, id, &id, sizeof(id))->path = intern_and_free(
		capture->profile->strings, xasprintf("%.*s", (int)path.size, path.data));
}

static u64 cgroup_id(const struct record *rec)
{
	struct span fields[NR_SAMPLE_FIELDS];
	auto_error struct error *err = NULL;

	/* A sample that ends before its cgroup is counted as having none. */
	if (rec->type != RECORD_SAMPLE || (err = sample_fields(rec, FIELD_CGROUP, fields)))
		return 0;
	return fields[FIELD_CGROUP].size ? load_u64(fields[FIELD_CGROUP].data, rec->swap) : 0;
}

static char *cgroup_name(struct capture *capture, u64 id)
{
	const struct cgroup_path *known;

	HASH_FIND(hh, capture->cgroups, &id, sizeof(id), known);
	if (known)
		return xstrdup(known->path);
	if (id)
		return xasprintf("%" PRIu64, id);
	dso_cache_warn_once(capture->session.dsos, "--by cgroup",
			    "some samples have no cgroup; record with --all-cgroups");
	return xstrdup(UNKNOWN);
}

/* Returns the build id of the program: the lowest binary that is neither a library nor JIT code. */
static char *program_id(struct session *session, const struct process *process)
{
	const struct mapping *mapping;

	for (u64 at = 0; process && (mapping = maps_find_overlap(process->maps, at, UINT64_MAX));
	     at = mapping->end) {
		const struct mapped_object *object = mapping->object;
		const struct binary *binary;

		if (!object || !object->binary || object->binary->name.kind != BINARY_PROGRAM ||
		    object_is_jit(object) || ends_with(object->name, ".so") ||
		    strstr(last_component(object->name), ".so."))
			continue;
		binary = identify_again(&session->identifier, object->binary);
		return xstrdup(binary->name.id.size ? build_id_hex(&binary->name.id).text :
						      UNKNOWN);
	}
	return xstrdup(UNKNOWN);
}

static char *label_value(struct capture *capture, const struct label *label,
			 const struct known_group_key *key, const struct resolved_sample *sample)
{
	switch (label->kind) {
	case LABEL_HOST:
		return xstrdup(key->runs->key.host);
	case LABEL_FILE:
		return xstrdup(key->runs->key.file);
	case LABEL_COMM:
		return xstrdup(sample->comm);
	case LABEL_PID:
		return xasprintf("%d", sample->pid);
	case LABEL_TID:
		return xasprintf("%d", sample->tid);
	case LABEL_CGROUP:
		return cgroup_name(capture, key->cgroup);
	case LABEL_BUILD_ID:
		return program_id(&capture->session, machine_find(sample->machine, sample->pid));
	case LABEL_EVENT:
		return xstrdup(key->runs->key.event->label);
	default:
		return xstrdup(label->value);
	}
}

static const struct group *findnew_group(struct capture *capture,
					 const struct known_group_key *facts,
					 const struct resolved_sample *sample)
{
	struct profile *profile = capture->profile;
	struct group_key key = { facts->runs };

	for (size_t i = 0; i < profile->options.nr_by; i++)
		key.values[i] = intern_and_free(
			profile->strings,
			label_value(capture, &profile->options.by[i], facts, sample));

	LOCK_SCOPE(&profile->lock);
	return HASH_FINDNEW(profile->groups, key, &key, sizeof(key));
}

static void note_fact(struct known_group_key *key, enum label_kind kind,
		      const struct resolved_sample *sample)
{
	const struct process *process;

	if (kind == LABEL_COMM)
		key->comm = sample->comm;
	if (kind == LABEL_PID || kind == LABEL_BUILD_ID)
		key->pid = sample->pid;
	if (kind == LABEL_TID)
		key->tid = sample->tid;
	if (kind == LABEL_CGROUP)
		key->cgroup = cgroup_id(sample->rec);
	/* Between an exec and its first mapping, a process has no program. */
	if (kind == LABEL_BUILD_ID && (process = machine_find(sample->machine, sample->pid)) &&
	    process->maps)
		key->exec_time = process->since + 1;
}

const struct group *capture_find_group(struct capture *capture, struct run_set *runs,
				       const struct resolved_sample *sample)
{
	const struct profile_options *options = &capture->profile->options;
	struct known_group *known = capture->last_group;
	struct known_group_key key = { runs };

	if (likely(!options->nr_by && known && known->key.runs == runs))
		return known->group;
	for (size_t i = 0; i < options->nr_by; i++)
		note_fact(&key, options->by[i].kind, sample);
	known = capture->last_group = HASH_FINDNEW(capture->groups, key, &key, sizeof(key));
	if (unlikely(!known->group))
		known->group = findnew_group(capture, &key, sample);
	return known->group;
}
