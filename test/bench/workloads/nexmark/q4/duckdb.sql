WITH finals AS (
  SELECT a.id, a.category, a.date_time, max(b.price) AS final
  FROM auction a JOIN bid b ON a.id = b.auction AND b.date_time BETWEEN a.date_time AND a.expires
  WHERE closes(a.date_time)
  GROUP BY ALL)
SELECT category, sum(final)::DOUBLE / count(*) AS mean_price FROM finals GROUP BY date_time::DATE, category
