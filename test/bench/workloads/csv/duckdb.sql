SELECT shipment_id, upper(country) AS country, address, note, parcels * weight AS total_weight, due, ts
FROM read_csv('in/shipments/*.csv', auto_detect = false, header = true, quote = '"', escape = '"', columns = {
  shipment_id: 'BIGINT', carrier: 'VARCHAR', country: 'VARCHAR', address: 'VARCHAR', note: 'VARCHAR',
  parcels: 'INTEGER', weight: 'DOUBLE', insured: 'BOOLEAN', due: 'DATE', ts: 'TIMESTAMP'})
WHERE insured OR weight >= 250
