/* The fixed parts of a flame graph. No name from a capture ever gets into them. */
#pragma once

/* The sizes are in pixels. The script reads them from the attributes of the frames' group. */
#define PAGE_WIDTH 1200
#define PAGE_MARGIN 12
#define GRAPH_WIDTH (PAGE_WIDTH - 2 * PAGE_MARGIN)
#define CHARACTER_WIDTH 6.7
#define TEXT_INDENT 4

extern const char flame_style[], flame_script[];
