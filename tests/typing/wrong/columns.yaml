graphs:
  start:
    - log: |
        first line
          and ${one}
    - log: >-
        folded
        ${two}
    - log: "\t\u00e9 ${three}"
    - log: '日本語 ''${four}'''
