graphs:
  start:
    - dispatch: by_call
    - dispatch: by_try
    - dispatch: by_fork
    - dispatch: by_window
  by_call:
    - call: by_call
  by_try:
    - try: by_try
      catch: []
  by_fork:
    - fork: [by_fork]
  by_window:
    - window: 10
    - dispatch: by_window
