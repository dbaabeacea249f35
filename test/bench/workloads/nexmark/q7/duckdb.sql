SELECT auction, bidder, price, date_time, extra
FROM bid
WHERE closes(date_time)
QUALIFY price = max(price) OVER (PARTITION BY window_of(date_time, 10))
