/* perf's own configuration; see perf-config(1). */
#pragma once

/* Where perf keeps its build-id cache: buildid.dir, or the default. The caller frees it. */
char *perf_config_cache_directory(void);
