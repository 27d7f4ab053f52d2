# A small lending library on a generated catalogue. Run it with: shelfsim run <this file>
# Every key is optional, and paths are relative to this file.

seed: 1
days: 60                 # shelves start full, so the first weeks are not measured
replications: 5          # each with other customers; they give the 95% intervals

data:
  synthetic: {users: 2000, items: 1000}
  # Or one of your own files:
  #   ratings: ratings.csv     user, item, rating
  #   log: loans.csv           user, item: loans or sales without ratings
  #   scores: scores.csv       user, item, score, from your own recommender
  # and, for titles and prices:
  #   items: items.csv

candidates: 100          # how many of each user's best items a policy may choose from
list_length: 10

arrivals: {per_day: 500} # visits
choice:
  model: accumulate      # the thesis's even demand; `sample` is as bursty as real customers
  rate: 0.3              # demands from the recommender's own list
  sensitivity: measured  # from the history: how much less people take from a worse list
  repeat: true           # may someone be offered an item again?

stock:
  copies: {total: 6000, by: popularity}   # or a number for every item, or {file: stock.csv}
  loan_days: {exponential: 7}             # or a fixed number; leave it out if copies are sold
  when_out: lost                          # or `wait`

policies:
  baseline: {name: none}                               # the recommender's own order
  hide: {name: none, hide_out_of_stock: true}
  thesis: {name: constrained, alpha: 0.5, c: 0.5}      # Jambor and Wang's stock constraint
  stock_aware: {name: constrained, pressure: stock, alpha: 0.5, c: 0.5}
  # priced: {name: priced}                             # lists what is most wanted, sparing scarce copies

checks: true             # run each policy again with the thesis's customers, and with bursty demand

# Any key can be swept:
# sweep:
#   policies.thesis.alpha: [0, 0.5, 1]
#   policies.thesis.c: [0.3, 0.6]
