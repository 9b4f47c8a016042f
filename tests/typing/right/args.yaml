args:
  count: 1
  tags: [a]
  site: {as: url, help: Where to begin}
  since: {as: "date?"}
  point: {x: 1, y: 2.5}
graphs:
  start:
    - log: ${count + point.y} ${join(tags, ",")} ${host(site)} ${since ?? "ever"}
