WITH marked AS (
  SELECT bidder, date_time,
         date_time > lag(date_time) OVER (PARTITION BY bidder ORDER BY date_time) + INTERVAL 10 SECONDS AS opens
  FROM bid WHERE closes(date_time)),
numbered AS (
  SELECT *, count(*) FILTER (opens) OVER (PARTITION BY bidder ORDER BY date_time) AS session FROM marked)
SELECT bidder, count(*) AS bids, min(date_time) AS session_start, max(date_time) + INTERVAL 10 SECONDS AS session_end
FROM numbered GROUP BY bidder, session
