SELECT auction, bidder, price, date_time,
       row_number() OVER (
         PARTITION BY auction, date_time::DATE ORDER BY price DESC, bidder DESC, date_time DESC) AS ranking
FROM bid
WHERE closes(date_time)
QUALIFY ranking <= 10
