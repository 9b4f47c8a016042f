# A join, from NebulaStream's client: each position with the details of its car, whichever of the
# two comes first.
streams:
  positions: {car: int, latitude: float, longitude: float}
  cars: {id: int, make: str, colour: str}
graphs:
  locate:
    - pair: [positions, cars]
      on:
        positions: ${positions.car}
        cars: ${cars.id}
      within: 1h
    - write: located.csv
      from: "${{**positions, make: cars.make, colour: cars.colour}}"
