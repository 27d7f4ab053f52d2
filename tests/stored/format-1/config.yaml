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
choice: {model: accumulate, rate: 0.8, repeat: true, sensitivity: 0.0}
stock:
  copies: {each: 2, by: popularity}
  loan_days: {fixed: 3.0}
  when_out: lost
policies:
  baseline: {hide_out_of_stock: false, name: none}
  hide: {hide_out_of_stock: true, name: none}
bound: false
