SELECT sum(i::float8 * i / (i % 7 + 1) + i % 11 * (i % 13)) FROM (SELECT generate_series(1, 5000000) i) s
