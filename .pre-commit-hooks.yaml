- id: rewrite-check
  name: rewrite check
  description: Prove the rules in changed .rw files.
  entry: rewrite check
  language: python
  files: (?i)\.rw$
  require_serial: true # It uses every core itself.
- id: rewrite-fmt
  name: rewrite fmt
  description: Format changed .rw files.
  entry: rewrite fmt
  language: python
  files: (?i)\.rw$
