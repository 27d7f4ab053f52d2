# A generated library's year of loans. See docs/buy-list.md.

data: {log: loans.csv}
stock:
  copies: {file: stock.csv}
fit:
  steered: 0.2     # your estimate of the share of demand that the recommender steers
policies:
  baseline: {name: none}
  hide: {name: none, hide_out_of_stock: true}
