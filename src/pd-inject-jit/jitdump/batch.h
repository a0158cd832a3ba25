/* Turns a stretch of a dump's records into images, and each function into a step. */
#pragma once

#include "jitdump.h"

/* Where addresses are kept, functions that are far apart or overlap need images of their own. */
#define MAX_DRAFTS 16

struct harvest {
	struct dump *dump;
	struct context *context;
	struct harvest_draft {
		struct draft draft;
		struct jit_image *image;
		u64 first_time;
	} drafts[MAX_DRAFTS + 1]; /* the last is dense */
	size_t size;		  /* at FULL_DRAFT_SIZE, it is time to finish */
};

must_check struct error *harvest_take(struct harvest *harvest, u32 type, struct cursor body,
				      u64 time);

/* Seals the images and frees the rest. */
must_check struct error *harvest_finish(struct harvest *harvest);
