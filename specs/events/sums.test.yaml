spec: sums.yaml
inputs:
  0: [{id: 1}]
  1000: [{id: 2}, {id: 3}]
expect:
  0: [{sum: 1}]
  1000: [{sum: 3}, {sum: 6}]
