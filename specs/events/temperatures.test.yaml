spec: temperatures.yaml
start: 2024-03-01T12:00:00Z
inputs:
  0: [{degrees: 18, unit: C}]
  10s: [{degrees: 66.2, unit: F}]
  20s: [{degrees: 85, unit: C}] # a fault of the sensor
  30s: [{degrees: 21, unit: C}]
  40s: [{degrees: 22, unit: C}]
  70s: [{degrees: 50, unit: F}]
expect:
  1m: [{minute: "2024-03-01T12:00:00Z", median: 21, trend: 1}]
  2m: [{minute: "2024-03-01T12:01:00Z", median: 10, trend: 0}]
