SELECT MONTH(day), UPPER(city), BOOL_OR(member IS NULL), COUNT_IF(LEAST(items, 2) = NULLIF(items, 1)), VAR_POP(ROUND(price, 1)) FROM t GROUP BY 1, 2
