#include "unwind/unwinder.h"

#include "base/alloc.h"

/* Unwinding stops after this many CFI instructions and operations. No real stack comes near. */
#define MAX_WORK 500000

struct unwinding {
	struct unwinder *unwinder;
	const struct unwind_request *request;
	struct unwind_cursor cursor;
	struct unwind_code code;
	const struct frame_rule *rule; /* The rule for the address that was last looked up. */
	bool came_by_frame_pointer;
};

void unwinder_release(struct unwinder *unwinder)
{
	rule_cache_release(&unwinder->rules);
	free(unwinder->frames);
}

static inline void look_up(struct unwinding *u, u64 address)
{
	static const struct frame_rule no_rule = { .kind = FRAME_NO_RULE };

	u->request->find_code(u->request->context, address, &u->code);
	u->rule = likely(u->code.kind == CODE_IN_BINARY) ?
			  rule_cache_get(&u->unwinder->rules, u->code.table, u->request->arch,
					 u->code.offset, &u->cursor.work_left) :
			  &no_rule;
}

/*
 * Removes an arm64 return address's signature, which fills the bits above the address. A capture
 * does not say how wide its addresses are, so this takes the widest that points at code.
 */
static u64 strip_signature(struct unwinding *u, u64 address)
{
	static const u8 widths[] = { 52, 48, 47, 42, 39, 36 };

	for (size_t i = 0; i < ARRAY_SIZE(widths) && address >> 36; i++) {
		address &= BIT(widths[i]) - 1;
		u->request->find_code(u->request->context, address, &u->code);
		if (u->code.kind != CODE_UNMAPPED)
			break;
	}
	return address;
}

static void add_frame(struct unwinder *unwinder, u64 ip, bool is_caller)
{
	unwinder->frames[unwinder->nr_frames++] = (struct unwound_frame){ ip, is_caller };
}

/* A function that ends with a system call, as sigreturn does, has its ip just past its FDE. */
static void look_up_first_frame(struct unwinding *u, u64 ip)
{
	look_up(u, ip);
	if (u->rule->kind == FRAME_NO_RULE && u->code.kind == CODE_IN_BINARY &&
	    u->request->in_kernel)
		look_up(u, ip - 1);
}

static bool is_in_trampoline(const struct unwinding *u)
{
	return u->rule->is_signal_frame ||
	       (u->rule->kind == FRAME_NO_RULE && u->code.kind != CODE_UNMAPPED &&
		is_at_arm64_signal_frame(&u->cursor));
}

/*
 * Looks up the rule for a return address. Returns false if no call precedes that address: a
 * signal handler returns to the start of a trampoline that never called it.
 */
static inline bool look_up_return_address(struct unwinding *u, u64 ip)
{
	/* If a call never returns, its return address may belong to the next function. */
	look_up(u, ip - 1);
	if (likely(u->rule->kind != FRAME_NO_RULE))
		return !u->rule->is_signal_frame;
	look_up(u, ip);
	if (is_in_trampoline(u))
		return false;
	if (u->rule->kind != FRAME_NO_RULE || u->code.kind == CODE_UNMAPPED)
		look_up(u, ip - 1);
	return true;
}

/* Tells whether `address` starts a function, and so is a function pointer, not a return address. */
static bool points_at_function(struct unwinding *u, u64 address)
{
	look_up(u, address);
	return u->rule->is_function_start && !u->rule->is_signal_frame;
}

/* Adds the frame that a step has led to, and looks up its rule. */
static inline enum unwind_end enter_caller(struct unwinding *u)
{
	struct unwind_cursor *c = &u->cursor;
	u64 *ip = &c->regs.values[c->arch->ip];
	bool is_caller = !c->was_interrupted;

	if (unlikely(!*ip) && is_caller && !u->came_by_frame_pointer)
		return UNWIND_WHOLE;
	if (arch_has_link_register(c->arch) && is_caller)
		*ip = strip_signature(u, *ip);
	if (unlikely(u->came_by_frame_pointer) && points_at_function(u, *ip))
		return UNWIND_NO_TABLE;
	if (likely(is_caller))
		is_caller = look_up_return_address(u, *ip);
	else
		look_up(u, *ip);
	if (unlikely(u->code.kind == CODE_UNMAPPED))
		return u->came_by_frame_pointer ? UNWIND_NO_TABLE : UNWIND_NO_MAPPING;
	if (unlikely(u->unwinder->nr_frames == MAX_UNWOUND_FRAMES))
		return UNWIND_TOO_DEEP;
	/*
	 * Most readers subtract one from all but the first address, which must not take them out of
	 * the function. A signal may come at a function's start, and Go returns to goexit plus one.
	 */
	if (unlikely(u->rule->is_function_start) && !u->rule->is_signal_frame)
		add_frame(u->unwinder, *ip - is_caller + 1, true);
	else
		add_frame(u->unwinder, *ip - is_caller, is_caller);
	u->unwinder->used_frame_pointer |= u->came_by_frame_pointer;
	return UNWIND_GOES_ON;
}

static enum unwind_end step_without_rule(struct unwinding *u, bool came_by_frame_pointer)
{
	struct unwind_cursor *c = &u->cursor;
	enum unwind_end end;

	if (u->code.kind == CODE_UNMAPPED)
		return UNWIND_NO_MAPPING;
	/* Do not try the frame pointer: the missing binary might use that register for data. */
	if (u->code.kind == CODE_IN_MISSING_BINARY)
		return UNWIND_NO_BINARY;
	if (came_by_frame_pointer && !c->regs.values[c->arch->fp])
		return UNWIND_WHOLE;
	u->came_by_frame_pointer = true;
	end = step_by_frame_pointer(c);
	/*
	 * Go always keeps its frame pointers, so one that leads elsewhere leads to another
	 * stack.
	 */
	if (end == UNWIND_NO_TABLE && u->code.kind == CODE_IN_BINARY && u->code.table->is_go)
		return UNWIND_OUTSIDE_COPY;
	return end;
}

static inline enum unwind_end step(struct unwinding *u)
{
	const bool came_by_frame_pointer = u->came_by_frame_pointer;
	const struct frame_rule *rule = u->rule;

	u->came_by_frame_pointer = false;
	if (unlikely(u->cursor.work_left < 0))
		return UNWIND_BAD_TABLE;
	/* Old arm64 kernels give the trampoline a table that skips the interrupted function. */
	if (unlikely(rule->kind == FRAME_NO_RULE || rule->is_signal_frame) &&
	    is_at_arm64_signal_frame(&u->cursor))
		return step_over_arm64_signal_frame(&u->cursor);
	switch (rule->kind) {
	case FRAME_HAS_CALLER:
		return step_by_rule(&u->cursor, rule);
	case FRAME_NO_RULE:
		return step_without_rule(u, came_by_frame_pointer);
	case FRAME_IS_OUTERMOST:
		return UNWIND_WHOLE;
	case FRAME_SWITCHES_STACK:
		return UNWIND_OUTSIDE_COPY;
	default:
		return UNWIND_BAD_TABLE;
	}
}

static void begin(struct unwinding *u, struct unwinder *unwinder,
		  const struct unwind_request *request)
{
	*u = (struct unwinding){ unwinder,
				 request,
				 { request->arch, request->copy, request->regs,
				   .was_interrupted = true, .work_left = MAX_WORK } };
}

enum unwind_end unwind(struct unwinder *unwinder, const struct unwind_request *request)
{
	const u64 ip = request->regs.values[request->arch->ip];
	enum unwind_end end;
	struct unwinding u;

	if (unlikely(!unwinder->frames))
		unwinder->frames = xresize(NULL, MAX_UNWOUND_FRAMES, sizeof(*unwinder->frames));
	unwinder->nr_frames = 0;
	unwinder->used_frame_pointer = false;
	begin(&u, unwinder, request);
	add_frame(unwinder, ip, false);
	look_up_first_frame(&u, ip);
	while (!(end = step(&u)) && !(end = enter_caller(&u)))
		continue;
	return end;
}

u64 unwind_link_register(struct unwinder *unwinder, const struct unwind_request *request)
{
	const struct unwind_arch *arch = request->arch;
	struct unwinding u;

	begin(&u, unwinder, request);
	look_up(&u, request->regs.values[arch->ip]);
	if (u.rule->kind != FRAME_HAS_CALLER || u.rule->return_register != arch->return_address ||
	    frame_rule_find(u.rule, arch->return_address))
		return 0;
	return strip_signature(&u, request->regs.values[arch->return_address]);
}
