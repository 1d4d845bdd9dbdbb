-- A table of current balances, kept by inserting new versions. Merges are stopped, so that queries must combine them.
CREATE TABLE accounts (id UInt64, version UInt32, closed UInt8, plan String, balance Int64) ENGINE = ReplacingMergeTree(version, closed) ORDER BY id SETTINGS fsync_after_insert = 1;
SYSTEM STOP MERGES accounts;
INSERT INTO accounts SELECT number, 1, 0, ['free', 'basic', 'plus'][1 + intHash32(number) % 3], intHash32(number + {seed}) % 100000 FROM numbers({rows});
INSERT INTO accounts SELECT number * 11 + {seed} % 11, 2, 0, 'plus', intHash32(number) % 900000 FROM numbers(intDiv({rows}, 11));
INSERT INTO accounts SELECT number * 53 + {seed} % 53, 3, number % 2, 'trial', 0 FROM numbers(intDiv({rows}, 53));
INSERT INTO accounts SELECT {rows} - 1 - number, 4, 0, 'basic', number FROM numbers(intDiv({rows}, 100));
