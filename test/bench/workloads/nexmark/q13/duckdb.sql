SELECT b.auction, b.bidder, b.price, b.date_time, s.value
FROM bid b
JOIN read_csv('in/side_input.csv', header = false, columns = {key: 'BIGINT', value: 'VARCHAR'}) s
  ON b.auction % 10000 = s.key
