#include "options.h"

#include <ctype.h>
#include <errno.h>

#include "base/alloc.h"

void guest_merge_options_release(struct guest_merge_options *opts)
{
	for (size_t i = 0; i < opts->nr_guests; i++)
		free(opts->guests[i].path);
	free(opts->guests);
	free(opts->vcpus);
}

static bool parse_number(const char *text, s32 lowest, s32 highest, s32 *number)
{
	char *end;
	long long value;

	if (!text || !isdigit((u8)*text))
		return false;
	value = strtoll(text, &end, 10);
	*number = (s32)value;
	return !*end && value >= lowest && value <= highest;
}

/* debugfs prints a negative offset with a sign, and tracepoints print it wrapped around. */
static bool parse_offset(const char *text, struct timebase *base)
{
	char *end;
	s64 offset;

	errno = 0;
	offset = *text == '-' ? strtoll(text, &end, 0) : (s64)strtoull(text, &end, 0);
	base->source = OFFSET_GIVEN;
	base->in_cycles = !*end;
	if (base->in_cycles)
		base->cycle_offset = offset;
	else
		base->offset_ns = offset;
	return !errno && end != text && (!*end || !strcmp(end, "ns"));
}

static bool append_digit(u64 *number, int digit)
{
	return !__builtin_mul_overflow(*number, 10, number) &&
	       !__builtin_add_overflow(*number, digit, number);
}

/* Parses a decimal number, such as 0.4089 or 4.089e-1, into an exact fraction. */
static bool parse_scale(char *text, struct ratio *scale)
{
	char *mantissa = strsep(&text, "eE");
	const char *point = strchr(mantissa, '.');
	s32 exponent = 0;

	*scale = (struct ratio){ 0, 1 };
	if (text && !parse_number(text + (*text == '-' || *text == '+'), 0, 99, &exponent))
		return false;
	if (text && *text == '-')
		exponent = -exponent;
	for (const char *digit = mantissa; *digit; digit++) {
		if (digit == point)
			continue;
		if (!isdigit((u8)*digit) || !append_digit(&scale->numerator, *digit - '0'))
			return false;
		exponent -= point && digit > point;
	}
	for (s32 i = 0; i < abs(exponent); i++)
		if (!append_digit(exponent > 0 ? &scale->numerator : &scale->denominator, 0))
			return false;
	return scale->numerator;
}

static const struct guest_option *find_guest(const struct guest_merge_options *opts, pid_t pid)
{
	for (size_t i = 0; i < opts->nr_guests; i++)
		if (opts->guests[i].pid == pid)
			return &opts->guests[i];
	return NULL;
}

struct error *option_add_guest(void *target, const char *value)
{
	struct guest_option guest = { .timebase.scale = { 1, 1 } };
	struct guest_merge_options *opts = target;
	auto_free char *copy = xstrdup(value);
	char *scale = copy;
	const char *path = strsep(&scale, ","), *pid = strsep(&scale, ",");
	const char *offset = strsep(&scale, ",");

	if (!*path || !parse_number(pid, 1, INT32_MAX, &guest.pid))
		return error_new(ERROR_USAGE, "'%s' is not PATH,PID[,OFFSET[,SCALE]]", value);
	if (offset && !parse_offset(offset, &guest.timebase))
		return error_new(
			ERROR_USAGE,
			"'%s' is not an offset: a whole number of cycles, or one that ends in ns",
			offset);
	if (scale && !guest.timebase.in_cycles)
		return error_new(ERROR_USAGE, "a scale goes with an offset in cycles, not in ns");
	if (scale && !parse_scale(scale, &guest.timebase.scale))
		return error_new(ERROR_USAGE,
				 "'%s' is not a scale: a number above 0, of at most 19 digits",
				 value + (scale - copy));
	if (find_guest(opts, guest.pid))
		return error_new(ERROR_USAGE,
				 "guest %d is named twice; join its captures with pd-cat first",
				 guest.pid);
	guest.path = xstrdup(path);
	ARRAY_APPEND(opts->guests, opts->nr_guests, guest);
	return NULL;
}

struct error *option_add_vcpu(void *target, const char *value)
{
	struct guest_merge_options *opts = target;
	auto_free char *copy = xstrdup(value);
	char *tid = copy;
	const char *pid = strsep(&tid, ":"), *number = strsep(&tid, "=");
	struct vcpu_option vcpu;

	if (!parse_number(pid, 1, INT32_MAX, &vcpu.pid) ||
	    !parse_number(number, 0, MAX_VCPUS - 1, &vcpu.number) ||
	    !parse_number(tid, 1, INT32_MAX, &vcpu.tid))
		return error_new(ERROR_USAGE, "'%s' is not PID:N=TID, with N below %d", value,
				 MAX_VCPUS);
	for (size_t i = 0; i < opts->nr_vcpus; i++) {
		const struct vcpu_option *other = &opts->vcpus[i];

		if (other->tid == vcpu.tid ||
		    (other->pid == vcpu.pid && other->number == vcpu.number))
			return error_new(ERROR_USAGE, "'%s' repeats a vCPU or a thread", value);
	}
	ARRAY_APPEND(opts->vcpus, opts->nr_vcpus, vcpu);
	return NULL;
}

struct error *guest_merge_options_check(const struct guest_merge_options *opts, const char *host)
{
	size_t nr_stdin = !host || !strcmp(host, "-");

	for (size_t i = 0; i < opts->nr_guests; i++)
		if (!strcmp(opts->guests[i].path, "-") && nr_stdin++)
			return error_new(
				ERROR_USAGE,
				"stdin can be read only once; name the host's capture with -i, "
				"and all guests but one by their files");
	for (size_t i = 0; i < opts->nr_vcpus; i++)
		if (!find_guest(opts, opts->vcpus[i].pid))
			return error_new(ERROR_USAGE, "--vcpu: no --guest-data has the pid %d",
					 opts->vcpus[i].pid);
	return NULL;
}
