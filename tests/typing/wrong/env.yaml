env: [TOKEN]
graphs:
  start:
    - log: ${env.TOKN}
    - let: {header: "Bearer ${env.TOKEN}"}
    - log: ${header}
    - log: ${len(env.TOKEN)}
    - write: out.csv
      from: {token: "${env.TOKEN}"}
