/* perf's own configuration; see perf-config(1). */
#pragma once

/* Returns perf's build-id cache: buildid.dir, or the default. The caller frees the path. */
char *perf_config_cache_directory(void);
