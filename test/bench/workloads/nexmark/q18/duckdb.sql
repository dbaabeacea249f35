SELECT auction, bidder, price, channel, url, date_time, extra
FROM bid
WHERE closes(date_time)
QUALIFY row_number() OVER (
  PARTITION BY auction, bidder, date_time::DATE
  ORDER BY date_time DESC, price DESC, channel DESC, url DESC, extra DESC) = 1
