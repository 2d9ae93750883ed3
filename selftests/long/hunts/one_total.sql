-- SPDX-License-Identifier: GPL-2.0-only
-- Every order adds to one row, and the client then works for a while before it commits.
BEGIN;
INSERT INTO orders VALUES (:client_id);
UPDATE totals SET n = n + 1 WHERE id = 0;
\sleep 100 ms
COMMIT;
