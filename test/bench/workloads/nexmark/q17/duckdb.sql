SELECT auction, date_time::DATE AS day,
       count(*) AS bids,
       count(*) FILTER (WHERE price < 10000) AS low_bids,
       count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bids,
       count(*) FILTER (WHERE price >= 1000000) AS high_bids,
       min(price) AS lowest, max(price) AS highest, sum(price)::DOUBLE / count(*) AS mean, sum(price) AS total
FROM bid WHERE closes(date_time) GROUP BY auction, day
