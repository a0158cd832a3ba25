/*
 * V8's built-in functions lie inside its binary, which it maps a second time, nearer
 * to its other code. libdw can unwind neither through an image inside a binary, nor
 * through a binary at two addresses. So the image goes over the second copy.
 */
#pragma once

#include "pd-inject-jit/env.h"
#include "queue.h"

/* Shifts a step whose image lies inside a file. False if there is no other copy to go over. */
bool move_to_second_copy(const struct process *process, struct step *step);
