-- SPDX-License-Identifier: GPL-2.0-only
-- The same as one_total.sql, with a row for each client.
BEGIN;
INSERT INTO orders VALUES (:client_id);
UPDATE totals SET n = n + 1 WHERE id = :client_id;
\sleep 100 ms
COMMIT;
