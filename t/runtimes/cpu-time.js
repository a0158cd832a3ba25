// node -r cpu-time.js: Date.now() counts CPU time, so a busy machine gives as many samples.
'use strict';

Date.now = () => process.cpuUsage().user / 1000;
