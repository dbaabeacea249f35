SELECT DISTINCT p.id, p.name, window_of(p.date_time, 10) AS window_start
FROM person p JOIN auction a ON p.id = a.seller AND window_of(p.date_time, 10) = window_of(a.date_time, 10)
WHERE closes(p.date_time)
