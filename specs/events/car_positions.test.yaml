spec: car_positions.yaml
inputs:
  cars:
    0: [{id: 1, make: Fiat, colour: red}]
    2000: [{id: 2, make: Saab, colour: green}]
  positions:
    1000:
      - {car: 1, latitude: 52.51, longitude: 13.32}
      - {car: 2, latitude: 52.52, longitude: 13.41} # waits for its car
      - {car: 3, latitude: 52.47, longitude: 13.4} # never has one
    3000: [{car: 1, latitude: 52.53, longitude: 13.33}]
    2h: [{car: 1, latitude: 52.39, longitude: 13.06}] # too long after its car
expect:
  1000: [{car: 1, latitude: 52.51, longitude: 13.32, make: Fiat, colour: red}]
  2000: [{car: 2, latitude: 52.52, longitude: 13.41, make: Saab, colour: green}]
  3000: [{car: 1, latitude: 52.53, longitude: 13.33, make: Fiat, colour: red}]
