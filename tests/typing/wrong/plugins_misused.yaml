plugins: [../right/helpers.py]
graphs:
  start:
    - log: ${slug(1)} ${slag("a")}
    - shout: [hello]
