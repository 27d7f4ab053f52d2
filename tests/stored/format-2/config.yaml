seed: 0
days: 3.0
warmup_days: 0.0
replications: 1
data: {scores: <DataFrame>, history: <DataFrame>}
recommender: {}
candidates: 100
exclude_history: false
relevant: {top: 5}
list_length: 3
arrivals: {per_day: 12.0, users: uniform}
choice: {model: accumulate, rate: 0.8, repeat: true, sensitivity: 0.0, positions: log2, substitution: 0.0}
stock:
  copies: {each: 9, by: popularity}
  order_size: {fixed: 4}
  when_out: lost
  restock: {every_days: 1.0, lead_days: 0.5}
policies:
  baseline: {name: none, hide_out_of_stock: false}
  hide: {name: none, hide_out_of_stock: true}
objective: value
bound: false
checks: false
lists: false
