# A sliding window, from NebulaStream's client: every second, the mean speed of the vehicles of one
# type over the last five minutes.
streams:
  vehicles: {id: int, type: int, speed: float}
graphs:
  speeds:
    - listen: vehicles
    - keep: ${item.type == 6}
    - window: 5m
      slide: 1s
      aggregate:
        speed: ${avg(item.speed)}
    - write: speeds.csv
      from: {speed: "${item.speed}"}
