-- SPDX-License-Identifier: GPL-2.0
CREATE TABLE t AS
	WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400000)
	SELECT i, i * 7919 % 10007 AS k, printf('row %x', i * 104729 % 1000003) AS name FROM n;
CREATE INDEX by_name ON t(name);
CREATE INDEX by_k ON t(k);
SELECT k, count(*), max(name) FROM t GROUP BY k ORDER BY 3 LIMIT 5;
SELECT count(*) FROM t a JOIN t b ON a.name = b.name WHERE a.name LIKE '%a%';
UPDATE t SET k = k + 1 WHERE i % 3 = 0;
