args:
  name: {as: "str?"}
graphs:
  start:
    - log: ${name != null and len(name) > 1}
    - if: ${name != null}
      then: [log: "${upper(name)}"]
    - keep: ${name != null}
    - log: ${upper(name)}
