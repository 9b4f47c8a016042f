plugins: [helpers.py]
graphs:
  start:
    - shout: ${slug("A b")}
