spec: mean_speed.yaml
inputs:
  0: [{id: 1, type: 6, speed: 40}, {id: 2, type: 3, speed: 120}]
  1500: [{id: 3, type: 6, speed: 60}]
  3000: [{id: 1, type: 6, speed: 20}]
# Without this, the results would go on until the last event is five minutes old.
until: 5s
expect:
  1000: [{speed: 40}]
  2000: [{speed: 50}]
  3000: [{speed: 50}]
  4000: [{speed: 40}]
  5000: [{speed: 40}]
