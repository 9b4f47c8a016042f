plugins: [../right/helpers.py]
graphs:
  start:
    - log: ${slug(1)} ${slgu("a")}
    - shout: [hello]
