# The reference scenario: a rental service whose customers are the users of MovieLens 1M.
# The first run downloads the data from GroupLens. With a copy of your own:
#   shelfsim run configs/movielens.yaml --set "data={ratings: /path/ratings.dat, items: /path/movies.dat}"

seed: 1
days: 60
replications: 5
data: {movielens: 1m}
recommender: {name: svd}
candidates: 100
list_length: 10
arrivals: {per_day: 2000, users: uniform}
choice: {model: accumulate, rate: 0.3, repeat: true}
stock:
  copies: {total: 20000, by: popularity}
  loan_days: {exponential: 7}
  when_out: lost
policies:
  baseline: {name: none}
  hide: {name: none, hide_out_of_stock: true}
  thesis: {name: constrained, alpha: 0.5, c: 0.5}
  stock_aware: {name: constrained, pressure: stock, alpha: 0.5, c: 0.5}
