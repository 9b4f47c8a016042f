args:
  name: {as: "str?"}
  other: {as: "str?"}
graphs:
  start:
    - if: ${name != null}
      then: [log: fine]
      else: [log: "${upper(name)}"]
    - keep: ${name != null}
    - let: {name: "${other}"}
    - log: ${upper(name)}
