graphs:
  start:
    - dispatch: show
      with: {value: text}
    - dispatch: show
      with: {value: 1}
  show:
    - log: ${value}
