-- Which ways of shipping deliver late.
SELECT l_shipmode, STDDEV(l_quantity) AS spread,
       SUM(CASE WHEN l_receiptdate > l_commitdate THEN 1 ELSE 0 END) AS late
FROM lineitem
WHERE l_shipmode IN ('MAIL', 'SHIP', 'AIR') AND l_shipdate < l_commitdate
GROUP BY l_shipmode
HAVING COUNT(*) > 1
ORDER BY late DESC, l_shipmode;
