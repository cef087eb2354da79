SELECT AVG(CASE WHEN city LIKE 'B%' THEN -items ELSE COALESCE(price, 1.5) END) / 2, MAX(items), STDDEV(ABS(items - 3)) FROM t WHERE items BETWEEN 1 AND 5 OR city NOT IN ('Oslo', NULL)
