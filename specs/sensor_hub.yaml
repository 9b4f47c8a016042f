# Stores readings from sensors, and says how busy a room has been.
#
#   curl "localhost:8000/insert?timestamp=$(date +%s)&temp=17.4&room=2&occupants=4"
#   curl "localhost:8000/occupants?room=2"
args:
  port: 8000
  keep_seconds: 3600

graphs:
  insert:
    - serve: /insert
      port: ${port}
      as: {timestamp: int, temp: float, room: int, occupants: int}
    - write: sensors.db
      table: readings
    - respond: {stored: true}

  occupants:
    - serve: /occupants
      port: ${port}
      as: {room: int}
    - sql: >
        SELECT coalesce(sum(occupants), 0) FROM readings
        WHERE room = :room AND timestamp > :since
      database: sensors.db
      params:
        room: ${item.room}
        since: ${to_millis(now()) // 1000 - 300}
      as: int
    - respond:
        room: ${item.room}
        occupants: ${items[0]}

  start:
    - every: 1m
    - sql: DELETE FROM readings WHERE timestamp < :oldest
      database: sensors.db
      params:
        oldest: ${to_millis(item) // 1000 - keep_seconds}
