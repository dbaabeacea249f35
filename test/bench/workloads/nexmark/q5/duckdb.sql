SELECT window_of(date_time, 2) - to_seconds(back) AS window_start, auction, count(*) AS num
FROM bid, range(0, 10, 2) AS slides(back)
WHERE closes(date_time)
GROUP BY window_start, auction
QUALIFY num = max(num) OVER (PARTITION BY window_start)
