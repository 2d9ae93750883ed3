-- SPDX-License-Identifier: GPL-2.0-only
BEGIN;
INSERT INTO orders VALUES (:client_id);
NOTIFY orders;
COMMIT;
