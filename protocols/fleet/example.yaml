projects:
  - path: ~/code/parser
    time_limit_minutes: 120
  - path: ~/code/api
    benchmarks:
      - python bench.py
token_threshold:
  api_budget_usd: 10
