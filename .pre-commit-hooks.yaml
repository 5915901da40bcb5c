- id: scopeguard
  name: scopeguard check
  description: Find resources that escape their `with` block or are used after it.
  entry: scopeguard check
  language: python
  types: [python]
  require_serial: true
